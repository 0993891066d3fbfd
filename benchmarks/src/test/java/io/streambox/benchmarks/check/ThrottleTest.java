package io.streambox.benchmarks.check;

import static org.junit.Assert.assertEquals;

import io.streambox.benchmarks.source.SourceListener;
import io.streambox.benchmarks.source.Timing;
import org.junit.Test;

/**
 * Tests the limits on a stream's duration and rate. {@code firstUnreadableIndex} takes the index of
 * a reader's next record and the nanoseconds since the start, and returns the first index that the
 * reader may not read yet.
 */
public final class ThrottleTest {
  private static final long NANOS_PER_MILLI = 1_000_000;
  private static final Timing THOUSAND_PER_WINDOW = Timing.USUAL.withRecordsPerWindow(1_000);

  @Test
  public void aSlowReaderEndsAtTheSameWindowAsTheFastest() {
    Throttle throttle =
        new Throttle(
            THOUSAND_PER_WINDOW,
            /* warmUpSeconds= */ 0,
            /* minSeconds= */ 2,
            /* recordsPerSecond= */ 0);
    assertEquals(1_000, throttle.firstUnreadableIndex(0, 0));
    // The fastest reader enters the third window just before the time limit.
    assertEquals(3_000, throttle.firstUnreadableIndex(2_001, 1_999 * NANOS_PER_MILLI));
    assertEquals(
        SourceListener.ENDED, throttle.firstUnreadableIndex(3_001, 2_000 * NANOS_PER_MILLI));
    // A slow reader may still read all three windows, long after the limit.
    assertEquals(3_000, throttle.firstUnreadableIndex(1_000, 9_000 * NANOS_PER_MILLI));
    assertEquals(
        SourceListener.ENDED, throttle.firstUnreadableIndex(3_000, 9_000 * NANOS_PER_MILLI));
    assertEquals(3_000, throttle.length());
  }

  @Test
  public void aSlowRunGetsFiveWholeWindowsAfterItsWarmUp() {
    Throttle throttle =
        new Throttle(
            THOUSAND_PER_WINDOW,
            /* warmUpSeconds= */ 1,
            /* minSeconds= */ 2,
            /* recordsPerSecond= */ 0);
    // The warm-up ends in the second window, and the time limit has passed by the third.
    assertEquals(2_000, throttle.firstUnreadableIndex(1_000, 999 * NANOS_PER_MILLI));
    assertEquals(3_000, throttle.firstUnreadableIndex(2_000, 5_000 * NANOS_PER_MILLI));
    assertEquals(7_000, throttle.firstUnreadableIndex(6_000, 20_000 * NANOS_PER_MILLI));
    assertEquals(
        SourceListener.ENDED, throttle.firstUnreadableIndex(7_000, 25_000 * NANOS_PER_MILLI));
  }

  @Test
  public void aFastRunLastsItsSecondsAfterItsWarmUp() {
    Throttle throttle =
        new Throttle(
            THOUSAND_PER_WINDOW,
            /* warmUpSeconds= */ 1,
            /* minSeconds= */ 2,
            /* recordsPerSecond= */ 0);
    assertEquals(91_000, throttle.firstUnreadableIndex(90_000, 2_999 * NANOS_PER_MILLI));
    assertEquals(
        SourceListener.ENDED, throttle.firstUnreadableIndex(91_000, 3_000 * NANOS_PER_MILLI));
  }

  @Test
  public void aPacedWatermarkCountsFromWhenItsRecordCouldBeRead() {
    Throttle throttle =
        new Throttle(
            THOUSAND_PER_WINDOW,
            /* warmUpSeconds= */ 0,
            /* minSeconds= */ 0,
            /* recordsPerSecond= */ 10_000);
    long windowEnd = Timing.windowEndMillis(THOUSAND_PER_WINDOW.watermarkMillis(500));
    // Records are 1 ms apart in event time, and the watermark trails them by 100 ms.
    assertEquals(1_100, THOUSAND_PER_WINDOW.indexOfWatermark(windowEnd));
    // Ten records are allowed each millisecond, so record 1,100 can first be read at 111 ms.
    assertEquals(1_100, throttle.firstUnreadableIndex(1_100, 111 * NANOS_PER_MILLI - 1));
    assertEquals(1_110, throttle.firstUnreadableIndex(1_100, 111 * NANOS_PER_MILLI));
    // The watermark counts from then, even if it is read five seconds into the run.
    assertEquals(
        111 * NANOS_PER_MILLI, throttle.timeOfWatermark(windowEnd, 5_000 * NANOS_PER_MILLI));
  }
}
