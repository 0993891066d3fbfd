package io.streambox.benchmarks.check;

import static org.junit.Assert.assertEquals;

import io.streambox.benchmarks.source.SourceListener;
import io.streambox.benchmarks.source.Timing;
import org.junit.Test;

public final class ThrottleTest {
  private static final long MILLI = 1_000_000;
  private static final Timing THOUSANDS = Timing.USUAL.withRecordsPerWindow(1_000);

  @Test
  public void aReaderThatLagsEndsWhereTheLeaderDid() {
    Throttle throttle = new Throttle(THOUSANDS, 2, 0);
    assertEquals(1_000, throttle.readableUntil(0, 0));
    assertEquals(3_000, throttle.readableUntil(2_001, 1_999 * MILLI));
    assertEquals(SourceListener.ENDED, throttle.readableUntil(3_001, 2_000 * MILLI));
    assertEquals(3_000, throttle.readableUntil(1_000, 9_000 * MILLI));
    assertEquals(SourceListener.ENDED, throttle.readableUntil(3_000, 9_000 * MILLI));
    assertEquals(3_000, throttle.length());
  }

  @Test
  public void aPacedWatermarkCountsFromWhenItsRecordCouldBeRead() {
    Throttle throttle = new Throttle(THOUSANDS, 0, 10_000);
    long windowEnd = Timing.windowEndMillis(THOUSANDS.watermarkMillis(500));
    assertEquals(1_100, THOUSANDS.indexOfWatermark(windowEnd));
    assertEquals(1_100, throttle.readableUntil(1_100, 111 * MILLI - 1));
    assertEquals(1_110, throttle.readableUntil(1_100, 111 * MILLI));
    assertEquals(111 * MILLI, throttle.timeOfWatermark(windowEnd, 5_000 * MILLI));
  }
}
