package io.streambox.benchmarks.driver;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.jobs.Measurement;
import java.util.ArrayList;
import java.util.List;
import org.junit.Test;

/** Tests the search for a number of records that keeps a job busy for ten seconds. */
public final class RunSizerTest {
  private final RunSizer sizer =
      new RunSizer(/* minSeconds= */ 10, /* firstWindows= */ 1, /* recordsPerWindow= */ 1_000_000);
  private final List<Long> recordsOfEachRun = new ArrayList<>();

  @Test
  public void slowJobIsMeasuredOnItsFirstRun() {
    measure(50_000);
    assertEquals(List.of(1_000_000L), recordsOfEachRun);
  }

  @Test
  public void fastJobIsCalibratedOnce() {
    double seconds = measure(80e6).seconds();
    // The sizer aims 30% beyond the minimum.
    assertTrue(seconds >= 10 && seconds <= 14);
    long sized = recordsOfEachRun.get(recordsOfEachRun.size() - 1);
    recordsOfEachRun.clear();
    measure(80e6);
    assertEquals(List.of(sized), recordsOfEachRun);
  }

  @Test
  public void runThatComesInShortIsRedone() {
    measure(1e6);
    recordsOfEachRun.clear();
    assertTrue(measure(1.6e6).seconds() >= 10);
    assertEquals(2, recordsOfEachRun.size());
  }

  /** Sizes and measures a simulated job that has this rate after its warm-up. */
  private Measurement measure(double recordsPerSecond) {
    double warmUpSeconds = 0.4;
    return sizer.measure(
        records -> {
          recordsOfEachRun.add(records);
          double seconds = warmUpSeconds + records / recordsPerSecond;
          return new Measurement(records, seconds, Digest.EMPTY);
        });
  }
}
