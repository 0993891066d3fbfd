package io.streambox.beam.internal.step;

import java.util.concurrent.TimeUnit;

/**
 * Decides how long the bundles of one job's unbounded sources should last while the sources have a
 * backlog. A bundle here is Beam's bundle, from {@code @StartBundle} to {@code @FinishBundle}.
 *
 * <p>Short bundles keep the watermark moving, but a sink that commits in {@code @FinishBundle} then
 * does little else. A bundle downstream never has more input than one bundle of a source produced,
 * so a DoFn with slow bundle methods anywhere in the job lengthens the bundles of all the job's
 * sources. Thread-safe.
 */
public final class BundleDuration {
  /** Starting and finishing a bundle should take about a tenth of its time. */
  private static final long MILLIS_PER_MILLI_OF_OVERHEAD = 10;

  /** The Flink runner's default for {@code --maxBundleTimeMills}. */
  private static final long DEFAULT_MAX_MILLIS = 1000;

  /**
   * A bundle's overhead, which is the time taken to start and finish it, is forgotten if no bundle
   * with as much overhead follows within this time.
   */
  private static final long REMEMBERED_MILLIS = 10_000;

  private final boolean isSetByFlags;
  private final long maxMillis;

  private volatile long targetMillis;
  private volatile long targetSetAtNanos = System.nanoTime();

  /** Each limit is {@code Long.MAX_VALUE} if its flag was not given. */
  public BundleDuration(long maxBundleSize, long maxBundleMillis) {
    isSetByFlags = Math.min(maxBundleSize, maxBundleMillis) < Long.MAX_VALUE;
    maxMillis = maxBundleMillis < Long.MAX_VALUE ? maxBundleMillis : DEFAULT_MAX_MILLIS;
  }

  /**
   * Records how long a bundle's {@code @StartBundle} and {@code @FinishBundle} methods took. As on
   * Flink, bundles that have such methods run to the limits of the user's flags, if any were given.
   */
  public void noteOverhead(long nanos) {
    long wanted =
        isSetByFlags
            ? maxMillis
            : Math.min(
                TimeUnit.NANOSECONDS.toMillis(MILLIS_PER_MILLI_OF_OVERHEAD * nanos), maxMillis);
    // If two threads race here either may win, and the next bundle corrects the value.
    if (wanted >= millis()) {
      targetMillis = wanted;
      targetSetAtNanos = System.nanoTime();
    }
  }

  /** Returns how long a bundle should last, or zero while no step gains from a longer one. */
  public long millis() {
    long ageMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - targetSetAtNanos);
    return ageMillis - targetMillis < REMEMBERED_MILLIS ? targetMillis : 0;
  }
}
