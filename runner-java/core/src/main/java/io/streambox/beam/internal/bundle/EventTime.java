package io.streambox.beam.internal.bundle;

import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.GlobalWindow;
import org.joda.time.Duration;
import org.joda.time.Instant;

/** Beam's bounds on event time, in milliseconds. */
public final class EventTime {
  public static final long MIN = BoundedWindow.TIMESTAMP_MIN_VALUE.getMillis();
  public static final long MAX = BoundedWindow.TIMESTAMP_MAX_VALUE.getMillis();
  public static final long END_OF_GLOBAL_WINDOW = GlobalWindow.INSTANCE.maxTimestamp().getMillis();

  /** A duration that is long enough to carry any timestamp to the end of time. */
  public static final long FOREVER = MAX - MIN;

  private EventTime() {}

  /**
   * Returns a duration in milliseconds, limited to {@link #FOREVER} so that sums cannot overflow.
   */
  public static long lengthOf(Duration duration) {
    return Math.min(duration.getMillis(), FOREVER);
  }

  /** Returns the last watermark at which a window still accepts records. */
  public static long expiry(long windowMaxTimestamp, long allowedLateness) {
    return Math.min(windowMaxTimestamp + allowedLateness, END_OF_GLOBAL_WINDOW);
  }

  /** Returns a timestamp in milliseconds, or throws if it is outside Beam's bounds. */
  public static long checked(Instant timestamp) {
    long millis = timestamp.getMillis();
    if (millis < MIN || millis > MAX) {
      throw outOfRange(millis);
    }
    return millis;
  }

  private static IllegalArgumentException outOfRange(long millis) {
    return new IllegalArgumentException(
        "The timestamp " + millis + " ms is outside Beam's range of " + MIN + " to " + MAX);
  }
}
