package io.streambox.benchmarks.jobs;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.concurrent.atomic.AtomicLong;
import org.junit.Test;

public class PlainLoopTest {
  @Test
  public void fromColdEveryRecordThatIsMadeCounts() {
    AtomicLong steps = new AtomicLong();
    Measurement run =
        PlainLoop.measureFromCold(
            1_000,
            () ->
                () -> {
                  steps.incrementAndGet();
                  return 7;
                });
    assertEquals(7 * steps.get(), run.records());
    assertTrue(run.records() >= 1_000);
    assertTrue(run.records() < 1_000 + 7L * Runtime.getRuntime().availableProcessors());
  }
}
