package io.streambox.benchmarks.source;

import java.io.Serializable;

/**
 * A finite, out-of-order stream whose records are a pure function of (seed, index).
 *
 * <p>Event time advances by one second every million records. One record in ten is displaced from
 * its place in that order by up to 100 ms either way, so some land in a neighbouring window.
 */
public record GeneratedStream<T>(RecordGenerator<T> generator, long seed, long length)
    implements Serializable {
  public static final long WINDOW_MILLIS = 1_000;
  public static final long RECORDS_PER_WINDOW = 1_000_000;
  public static final int MAX_DISPLACEMENT_MILLIS = 100;

  private static final int DISPLACED_PERCENT = 10;
  private static final long RECORDS_PER_MILLI = RECORDS_PER_WINDOW / WINDOW_MILLIS;
  private static final long START_MILLIS = 1_700_000_000_000L;

  public GeneratedStream {
    if (length < 1) {
      throw new IllegalArgumentException("a stream needs at least one record, not " + length);
    }
  }

  public long eventTimeMillis(long index) {
    long random = SplitMix.at(seed, 2 * index);
    int displacement =
        SplitMix.below(2 * MAX_DISPLACEMENT_MILLIS + 1, random >>> 32) - MAX_DISPLACEMENT_MILLIS;
    // A mask, because a branch on random bits would be mispredicted.
    int displaced = (SplitMix.below(100, random) - DISPLACED_PERCENT) >> 31;
    return orderedTimeMillis(index) + (displacement & displaced);
  }

  /** Takes the record's {@link #eventTimeMillis}, which every caller already has. */
  public T record(long index, long eventTimeMillis) {
    return generator.generate(SplitMix.at(seed, 2 * index + 1), eventTimeMillis);
  }

  /** No record at or after this index has an earlier event time. */
  public static long watermarkMillis(long index) {
    return orderedTimeMillis(index) - MAX_DISPLACEMENT_MILLIS;
  }

  /** The first index whose watermark has reached a time. Negative for times before the stream. */
  public static long indexOfWatermark(long millis) {
    return (millis + MAX_DISPLACEMENT_MILLIS - START_MILLIS) * RECORDS_PER_MILLI;
  }

  /** The exclusive end of the fixed window that holds a time. */
  public static long windowEndMillis(long millis) {
    return (Math.floorDiv(millis, WINDOW_MILLIS) + 1) * WINDOW_MILLIS;
  }

  private static long orderedTimeMillis(long index) {
    return START_MILLIS + index / RECORDS_PER_MILLI;
  }
}
