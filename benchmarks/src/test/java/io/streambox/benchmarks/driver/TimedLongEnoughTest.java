package io.streambox.benchmarks.driver;

import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.jobs.Measurement;
import org.junit.Test;

/** Tests that a run gives no rate if its warm-up took most of the time to be measured. */
public final class TimedLongEnoughTest {
  @Test
  public void runIsRefusedIfUnderHalfOfItsTimeWasMeasured() {
    check(/* timedSeconds= */ 5);
    String message =
        assertThrows(JobFailedException.class, () -> check(/* timedSeconds= */ 4.9)).getMessage();
    assertTrue(message, message.startsWith("q4 on Flink closed its windows so late"));
  }

  private static void check(double timedSeconds) {
    Measurement run = new Measurement(/* records= */ 900_000, timedSeconds, Digest.EMPTY);
    CheckedRuns.requireTimedLongEnough(run, /* seconds= */ 10, "q4 on Flink");
  }
}
