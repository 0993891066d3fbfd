package io.streambox.beam.internal.step;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.beam.sdk.io.BoundedSource;
import org.apache.beam.sdk.io.Source;
import org.jspecify.annotations.Nullable;

/** How far a source has been read. Thread-safe; it never waits for a task. */
public final class ReadMeter {
  private final List<Split> splits = new CopyOnWriteArrayList<>();
  private volatile long estimatedBytes;

  /** One split's part. Its records are counted by the bundle that is reading them. */
  static final class Split {
    private @Nullable BundleLimits bundle;
    private long records;
    private BoundedSource.@Nullable BoundedReader<?> reader;

    /** Of the whole split: before its present reader, and as of the last look. */
    private double base;

    private double fraction;

    synchronized void beginBundle(BundleLimits started) {
      bundle = started;
    }

    synchronized void endBundle() {
      records = records();
      bundle = null;
    }

    /** Once it has been started; null before it is closed. */
    synchronized void setReader(Source.@Nullable Reader<?> started) {
      reader = started instanceof BoundedSource.BoundedReader<?> bounded ? bounded : null;
    }

    /** Another reader will read on from this share of the present one's input. */
    synchronized void markConsumedUpTo(double consumed) {
      reader = null;
      fraction = base = base + (1 - base) * consumed;
    }

    private synchronized long records() {
      return records + (bundle == null ? 0 : bundle.elementsCounted());
    }

    /** Beam lets any thread ask a bounded reader this. It may be closed meanwhile. */
    private double fraction() {
      BoundedSource.BoundedReader<?> asked;
      synchronized (this) {
        asked = reader;
      }
      Double consumed;
      try {
        consumed = asked == null ? null : asked.getFractionConsumed();
      } catch (RuntimeException unknown) {
        consumed = null;
      }
      return note(asked, consumed);
    }

    @SuppressWarnings("ReferenceEquality")
    private synchronized double note(@Nullable Object asked, @Nullable Double consumed) {
      if (asked == reader && consumed != null && consumed <= 1) {
        fraction = Math.max(fraction, base + (1 - base) * consumed);
      }
      return fraction;
    }
  }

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

  /** 0 if it is not known. */
  public long estimatedBytes() {
    return estimatedBytes;
  }

  /** Of a bounded source, whose splits are taken to be of one size. It calls their readers. */
  public double fraction() {
    return splits.stream().mapToDouble(Split::fraction).average().orElse(0);
  }
}
