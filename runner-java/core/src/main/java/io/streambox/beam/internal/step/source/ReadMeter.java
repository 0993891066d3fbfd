package io.streambox.beam.internal.step.source;

import io.streambox.beam.internal.step.BundleLimits;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.beam.sdk.io.BoundedSource;
import org.apache.beam.sdk.io.Source;
import org.jspecify.annotations.Nullable;

/**
 * Measures how far a source has been read, for the job's status. Thread-safe, and never waits for a
 * task.
 */
public final class ReadMeter {
  private final List<Split> splits = new CopyOnWriteArrayList<>();
  private volatile long estimatedBytes;

  /**
   * The progress of one split. It takes the number of records from the open DoFn bundle, which
   * counts them anyway, so measuring adds no work for each record.
   */
  static final class Split {
    private @Nullable BundleLimits bundle;
    private long records;
    private BoundedSource.@Nullable BoundedReader<?> reader;

    /** The fraction of the whole split that was consumed before the present reader began. */
    private double fractionBeforeReader;

    /** The fraction of the whole split that had been consumed when it was last measured. */
    private double fraction;

    synchronized void beginBundle(BundleLimits started) {
      bundle = started;
    }

    synchronized void endBundle() {
      records = records();
      bundle = null;
    }

    /**
     * Sets the reader to measure. Call it once the reader has been started, and with null before
     * the reader is closed.
     */
    synchronized void setReader(Source.@Nullable Reader<?> started) {
      reader = started instanceof BoundedSource.BoundedReader<?> bounded ? bounded : null;
    }

    /**
     * Records that the present reader stops at this fraction of its input. Another reader may
     * continue from there.
     */
    synchronized void markConsumedUpTo(double consumed) {
      reader = null;
      fraction =
          fractionBeforeReader = fractionBeforeReader + (1 - fractionBeforeReader) * consumed;
    }

    private synchronized long records() {
      return records + (bundle == null ? 0 : bundle.elementsCounted());
    }

    /**
     * Asks the reader for its progress. Beam lets any thread do that, but the reader may be closed
     * meanwhile and throw.
     */
    private double fraction() {
      BoundedSource.BoundedReader<?> measuredReader;
      synchronized (this) {
        measuredReader = reader;
      }
      Double consumed;
      try {
        consumed = measuredReader == null ? null : measuredReader.getFractionConsumed();
      } catch (RuntimeException unknown) {
        consumed = null;
      }
      return updateFraction(measuredReader, consumed);
    }

    @SuppressWarnings("ReferenceEquality")
    private synchronized double updateFraction(
        @Nullable Object measuredReader, @Nullable Double consumed) {
      if (measuredReader == reader && consumed != null && consumed <= 1) {
        fraction = Math.max(fraction, fractionBeforeReader + (1 - fractionBeforeReader) * consumed);
      }
      return fraction;
    }
  }

  /** Sets the splits to measure, once the source has been split. */
  void begin(List<Split> all) {
    splits.clear();
    splits.addAll(all);
  }

  void setEstimatedBytes(long bytes) {
    estimatedBytes = bytes;
  }

  public long records() {
    return splits.stream().mapToLong(Split::records).sum();
  }

  /** Returns the source's estimated size, or 0 if that is not known. */
  public long estimatedBytes() {
    return estimatedBytes;
  }

  /**
   * Returns the fraction of a bounded source that has been read, taking all its splits to be of one
   * size. It calls the splits' readers.
   */
  public double fraction() {
    return splits.stream().mapToDouble(Split::fraction).average().orElse(0);
  }
}
