package io.streambox.benchmarks.jobs;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.concurrent.atomic.AtomicLong;
import org.junit.Test;

/** Tests the loop that times code on every core, with no runner around it. */
public class PlainLoopTest {
  @Test
  public void countsEveryRecordWhenThereIsNoWarmUp() {
    AtomicLong calls = new AtomicLong();
    // A thread on each core calls the inner function, which reports 7 records a call, until there
    // are 1,000 in all. Each thread may therefore overshoot by one call.
    Measurement run =
        PlainLoop.measureFromCold(
            1_000,
            () ->
                () -> {
                  calls.incrementAndGet();
                  return 7;
                });
    assertEquals(7 * calls.get(), run.records());
    assertTrue(run.records() >= 1_000);
    assertTrue(run.records() < 1_000 + 7L * Runtime.getRuntime().availableProcessors());
  }
}
