package io.streambox.beam.internal.bundle;

import java.util.ArrayList;
import java.util.List;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Describes windows that follow from a timestamp by arithmetic, so that they need not be made into
 * objects until a step looks at them. Times are in milliseconds.
 *
 * @param size the length of a window
 * @param period the time between the starts of consecutive windows
 * @param offset how long after a multiple of the period each window starts
 * @param sessions whether these are the windows of Sessions before merging. A window then starts
 *     every millisecond, and an element is only in the window that starts at its timestamp
 */
public record WindowAssigner(long size, long period, long offset, boolean sessions) {
  /**
   * Returns the assigner for a WindowFn. Returns null unless the WindowFn is Beam's own Sessions,
   * or its fixed or sliding windows with no gaps between them.
   */
  public static @Nullable WindowAssigner of(WindowFn<?, ?> windowFn) {
    if (windowFn instanceof FixedWindows fixed) {
      return of(fixed.getSize(), fixed.getSize(), fixed.getOffset());
    } else if (windowFn instanceof SlidingWindows sliding) {
      return of(sliding.getSize(), sliding.getPeriod(), sliding.getOffset());
    } else if (windowFn instanceof Sessions sessions) {
      long gap = sessions.getGapDuration().getMillis();
      return gap < 1 || gap > EventTime.MAX ? null : new WindowAssigner(gap, 1, 0, true);
    }
    return null;
  }

  private static @Nullable WindowAssigner of(Duration size, Duration period, Duration offset) {
    return size.isShorterThan(period) || size.getMillis() > EventTime.MAX
        ? null
        : new WindowAssigner(size.getMillis(), period.getMillis(), offset.getMillis(), false);
  }

  /**
   * Whether Beam's WindowFn gives this timestamp the windows that plain arithmetic does. Beam
   * rounds the other way before 1970, and cuts windows short at the end of time.
   */
  public boolean covers(long timestamp) {
    return timestamp >= 0 && timestamp <= EventTime.END_OF_GLOBAL_WINDOW - size;
  }

  /** Whether an element can be in more than one window. */
  public boolean overlaps() {
    return size > period && !sessions;
  }

  /**
   * Returns the start of the slice that contains a timestamp. A slice is a range of times that are
   * in exactly the same windows.
   */
  public long sliceStart(long timestamp) {
    // A slice starts wherever a window starts or ends. The second argument is the latest end.
    return Math.max(lastStart(timestamp), lastStart(timestamp - size) + size);
  }

  /** Returns the first time after the slice that contains a timestamp. */
  public long sliceEnd(long timestamp) {
    return Math.min(lastStart(timestamp), lastStart(timestamp - size) + size) + period;
  }

  public List<IntervalWindow> windowsOf(long timestamp) {
    List<IntervalWindow> windows = new ArrayList<>();
    long earliest = sessions ? timestamp : timestamp - size + 1;
    for (long start = lastStart(timestamp); start >= earliest; start -= period) {
      windows.add(
          new IntervalWindow(Instant.ofEpochMilli(start), Instant.ofEpochMilli(start + size)));
    }
    return windows;
  }

  /** Returns the start of the latest window that starts at or before a timestamp. */
  private long lastStart(long timestamp) {
    return timestamp - Math.floorMod(timestamp - offset, period);
  }
}
