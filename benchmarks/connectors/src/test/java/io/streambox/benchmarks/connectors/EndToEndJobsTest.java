package io.streambox.benchmarks.connectors;

import static org.junit.Assert.assertThrows;

import io.streambox.benchmarks.check.WrongOutputException;
import io.streambox.benchmarks.driver.Fixture;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Each end-to-end job passes its fixture's check on StreamBox, and missing output does not. */
public final class EndToEndJobsTest {
  /** This many orders fill two of the Kafka job's windows, and begin a third. */
  private static final int RECORDS = 210_001;

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test(timeout = 300_000)
  public void etlWritesEverySaleInBothFormats() throws Exception {
    runAndCheck(new EtlFixture());
  }

  @Test(timeout = 300_000)
  public void kafkaJobInsertsEveryTotal() throws Exception {
    runAndCheck(new KafkaFixture());
  }

  private void runAndCheck(Fixture fixture) throws Exception {
    try (fixture) {
      fixture.setUp(Path.of("../.."), folder.getRoot().toPath(), RECORDS);
      String[] flags =
          Stream.concat(Stream.of("--runner=StreamBoxRunner"), fixture.flags().stream())
              .toArray(String[]::new);
      fixture.job().getMethod("main", String[].class).invoke(null, (Object) flags);
      fixture.checkAndClearOutput("the run");
      assertThrows(WrongOutputException.class, () -> fixture.checkAndClearOutput("no run"));
    }
  }
}
