package io.streambox.tests;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Filter;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** A program that ends in a bare {@code run()} still reports how its job went. */
public class ExitStatusTest {
  @Rule public final Timeout timeout = Timeout.seconds(300);

  /** Divides by its argument. */
  public static final class Program {
    public static void main(String[] args) {
      Pipeline pipeline = Runs.pipeline();
      pipeline
          .apply(Create.of(Integer.valueOf(args[0])))
          .apply("Divide", Filter.by(n -> 1 / n > 0));
      pipeline.run();
    }

    private Program() {}
  }

  private static Process start(String divisor) throws IOException {
    return new ProcessBuilder(
            System.getProperty("java.home") + "/bin/java",
            "-cp",
            System.getProperty("java.class.path"),
            Program.class.getName(),
            divisor)
        .redirectErrorStream(true)
        .start();
  }

  @Test
  public void successIsZero() throws Exception {
    assertEquals(0, start("1").waitFor());
  }

  @Test
  public void failureIsOneAndIsPrinted() throws Exception {
    Process program = start("0");
    assertThat(
        new String(program.getInputStream().readAllBytes(), StandardCharsets.UTF_8),
        containsString("Step 'Divide"));
    assertEquals(1, program.waitFor());
  }
}
