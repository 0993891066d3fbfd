package io.streambox.beam.internal.step;

import java.util.concurrent.TimeUnit;

/**
 * A clock that is cheap enough to read for every element: one thread advances it, and reading is a
 * plain load. Thread-safe.
 */
public final class CoarseClock {
  public static final long TICK_MILLIS = 4;

  private final long originNanos = System.nanoTime();
  private volatile long millis;

  /** Returns the milliseconds since the clock was made, as of the last tick. */
  public long millis() {
    return millis;
  }

  /**
   * Returns the clock's reading after this duration, or {@code Long.MAX_VALUE} if that would
   * overflow.
   */
  public long deadlineIn(long durationMillis) {
    long now = millis;
    return now + Math.min(durationMillis, Long.MAX_VALUE - now);
  }

  public synchronized void tick() {
    millis = Math.max(millis, TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - originNanos));
  }

  /** Moves the clock past every deadline, permanently. This is how a stopped job ends its loops. */
  public synchronized void expire() {
    millis = Long.MAX_VALUE;
  }

  public boolean hasExpired() {
    return millis == Long.MAX_VALUE;
  }
}
