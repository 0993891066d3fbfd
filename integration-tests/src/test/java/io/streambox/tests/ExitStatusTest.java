package io.streambox.tests;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.not;
import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.Runs;
import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.stream.LongStream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.util.concurrent.Uninterruptibles;
import org.joda.time.Duration;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** Whatever becomes of a job, its program exits, with a status that says how the job ended. */
public class ExitStatusTest {
  @Rule public final Timeout timeout = Timeout.seconds(300);
  @Rule public final TemporaryFolder checkpoints = new TemporaryFolder();

  private Process process;

  /**
   * A program whose one step does what the first argument says. It calls {@code run()} and does not
   * wait for the job, unless the step is to fill the heap.
   */
  public static final class Program {
    private static final Map<Long, String> CACHE = new TreeMap<>();

    private static final CountDownLatch HAS_LOOKED = new CountDownLatch(1);

    public static void main(String[] args) {
      Pipeline pipeline = Runs.pipeline(Arrays.copyOfRange(args, 1, args.length));
      pipeline.apply(Create.of(args[0])).apply("Act", Filter.by(Program::act));
      PipelineResult job = pipeline.run();
      if (args[0].equals("fill")) {
        job.waitUntilFinish();
      } else if (args[0].equals("throw later")) {
        System.out.println(job.getState() + " " + job.waitUntilFinish(Duration.millis(1)));
        HAS_LOOKED.countDown();
      }
    }

    private static boolean act(String how) {
      switch (how) {
        case "throw" -> throw new IllegalStateException("thrown");
        case "throw later" -> {
          Uninterruptibles.awaitUninterruptibly(HAS_LOOKED);
          throw new IllegalStateException("thrown");
        }
        case "exit" -> System.exit(7);
        case "fill" ->
            LongStream.range(0, Long.MAX_VALUE).forEach(key -> CACHE.put(key, "value " + key));
        default -> {}
      }
      return true;
    }

    private Program() {}
  }

  /** Runs the program, checks its exit status, and returns what it printed. */
  private String assertExits(int status, String... arguments) throws Exception {
    List<String> command =
        new ArrayList<>(
            List.of(
                System.getProperty("java.home") + "/bin/java",
                "-Xmx96m",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Program.class.getName()));
    command.addAll(List.of(arguments));
    File log = checkpoints.newFile();
    process = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log).start();
    int actualStatus = process.waitFor();
    String printed = Files.readString(log.toPath());
    assertEquals(printed, status, actualStatus);
    return printed;
  }

  @After
  public void endProcess() {
    process.destroyForcibly();
  }

  private String withCheckpoints() {
    return "--streamboxCheckpointDir=" + checkpoints.getRoot();
  }

  @Test
  public void successIsZero() throws Exception {
    assertExits(0, "pass");
  }

  @Test
  public void failureIsOneAndIsPrinted() throws Exception {
    assertThat(assertExits(1, "throw"), containsString("Step 'Act"));
  }

  @Test
  public void failureIsOneIfTheProgramOnlySawTheJobRunning() throws Exception {
    assertThat(assertExits(1, "throw later"), containsString("RUNNING null"));
  }

  @Test
  public void aHeapThatStaysFullIsAFailure() throws Exception {
    assertThat(assertExits(1, "fill", withCheckpoints()), containsString("OutOfMemoryError"));
  }

  @Test
  public void aStepThatExitsDoesNotWaitForALastCheckpoint() throws Exception {
    // These words are from the warning that the program has given up waiting for that checkpoint.
    assertThat(assertExits(7, "exit", withCheckpoints()), not(containsString("which has taken")));
  }
}
