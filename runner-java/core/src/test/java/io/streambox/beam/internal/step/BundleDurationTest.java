package io.streambox.beam.internal.step;

import static org.junit.Assert.assertEquals;

import java.util.concurrent.TimeUnit;
import org.junit.Test;

public class BundleDurationTest {
  private static final long NO_LIMIT = Long.MAX_VALUE;

  /**
   * Returns how long a Beam bundle should last, once a DoFn has taken {@code overheadMicros} to
   * start and finish one. The other arguments are the user's limits on a bundle's elements and
   * time.
   */
  private static long millisAfter(long overheadMicros, long maxSize, long maxMillis) {
    BundleDuration duration = new BundleDuration(maxSize, maxMillis);
    duration.noteOverhead(TimeUnit.MICROSECONDS.toNanos(overheadMicros));
    return duration.millis();
  }

  @Test
  public void byDefaultABundleLastsTenTimesItsOverheadUpToASecond() {
    assertEquals(0, millisAfter(20, NO_LIMIT, NO_LIMIT));
    assertEquals(300, millisAfter(30_000, NO_LIMIT, NO_LIMIT));
    assertEquals(1000, millisAfter(5_000_000, NO_LIMIT, NO_LIMIT));
  }

  @Test
  public void flagsCountOnlyOnceADoFnHasBundleMethods() {
    // No overhead has been noted here, as when no DoFn has @StartBundle or @FinishBundle.
    assertEquals(0, new BundleDuration(50, 7000).millis());
    assertEquals(7000, millisAfter(0, NO_LIMIT, 7000));
    // With only a limit on elements, the limit on time is the default of a second.
    assertEquals(1000, millisAfter(0, 50, NO_LIMIT));
  }
}
