package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.beam.sdk.io.BoundedSource;
import org.apache.beam.sdk.io.FileBasedSource;
import org.apache.beam.sdk.io.Source;
import org.apache.beam.sdk.io.UnboundedSource;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.util.SerializableUtils;

/**
 * Feeds a stage from a Beam source. A split's reader moves between threads from task to task, and
 * the engine gives it to only one at a time.
 */
public final class SourceInput implements StageInput {
  private static final int SPLITS_PER_THREAD = 4;
  private static final long PREFERRED_SPLIT_BYTES = 64 << 20;
  private static final long SMALLEST_FILE_SPLIT_BYTES = 4096;
  private static final int MOST_PREFERRED_SPLITS = 4096;
  private static final long ACKNOWLEDGE_EVERY_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final Source<?> source;
  private final ClassCopy<SourceLoop> loop =
      new ClassCopy<>(SourceLoop.class, ReadSourceLoop.class);
  private final Map<Integer, OpenSplit> open = new ConcurrentHashMap<>();
  private volatile List<? extends Source<?>> splits = List.of();

  public SourceInput(Source<?> source) {
    this.source = source;
  }

  @Override
  public boolean isUnboundedSource() {
    return source instanceof UnboundedSource;
  }

  @Override
  public Feeder newFeeder(StepContext context, BundleLimits bundles, Receiver first) {
    SourceLoop records = loop.newInstance(context, bundles, first);
    return task ->
        task.kind() == Task.Kind.SPLIT_SOURCE
            ? split(context.stage().settings())
            : read(task.split(), context, bundles, records);
  }

  private Outcome split(JobSettings settings) throws Exception {
    if (source instanceof UnboundedSource<?, ?> unbounded) {
      splits = List.copyOf(unbounded.split(settings.threads(), settings.options()));
    } else {
      BoundedSource<?> bounded = (BoundedSource<?>) source;
      long bytes = bounded.getEstimatedSizeBytes(settings.options());
      long count =
          Math.max(
              (long) SPLITS_PER_THREAD * settings.threads(),
              Math.min(bytes / PREFERRED_SPLIT_BYTES, MOST_PREFERRED_SPLITS));
      long splitBytes = bytes <= 0 ? PREFERRED_SPLIT_BYTES : (bytes - 1) / count + 1;
      long leastBytes = bounded instanceof FileBasedSource ? SMALLEST_FILE_SPLIT_BYTES : 1;
      splits = List.copyOf(bounded.split(Math.max(splitBytes, leastBytes), settings.options()));
    }
    return Outcome.splitInto(splits.size());
  }

  private Outcome read(int index, StepContext context, BundleLimits bundles, SourceLoop records)
      throws IOException {
    OpenSplit split = open.get(index);
    boolean more;
    if (split == null) {
      split = new OpenSplit(newReader(splits.get(index), context.options()));
      open.put(index, split);
      more = split.reader.start();
    } else {
      split.acknowledgeIfDue();
      more = !split.exhausted && split.reader.advance();
    }
    while (more) {
      bundles.startBundle();
      more = records.pump(split.reader);
      if (more && bundles.shouldYield()) {
        return Outcome.readTo(split.watermarkWhileReading(), false);
      }
      more = more && split.reader.advance();
    }
    return outOfRecords(index, split);
  }

  private Outcome outOfRecords(int index, OpenSplit split) throws IOException {
    if (split.reader instanceof UnboundedSource.UnboundedReader<?> unbounded) {
      if (!split.exhausted) {
        long watermark = unbounded.getWatermark().getMillis();
        // The last records are acknowledged by one more task, once this one has passed them on.
        split.exhausted = watermark >= EventTime.MAX;
        return Outcome.readTo(split.exhausted ? EventTime.MIN : watermark, !split.exhausted);
      }
      unbounded.getCheckpointMark().finalizeCheckpoint();
    }
    open.remove(index);
    split.reader.close();
    return Outcome.readTo(EventTime.MAX, false);
  }

  /** Splits may share objects that are not thread-safe, so each reader gets a copy of its own. */
  private static Source.Reader<?> newReader(Source<?> split, PipelineOptions options)
      throws IOException {
    Source<?> copy = SerializableUtils.clone(split);
    return copy instanceof UnboundedSource<?, ?> unbounded
        ? unbounded.createReader(options, null)
        : ((BoundedSource<?>) copy).createReader(options);
  }

  @Override
  public void close() throws IOException {
    IOException failure = null;
    for (OpenSplit split : open.values()) {
      try {
        split.reader.close();
      } catch (IOException | RuntimeException e) {
        failure = failure == null ? new IOException("Could not close a reader") : failure;
        failure.addSuppressed(e);
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  private static final class OpenSplit {
    final Source.Reader<?> reader;
    boolean exhausted;
    private long acknowledgedNanos = System.nanoTime();

    OpenSplit(Source.Reader<?> reader) {
      this.reader = reader;
    }

    /** The end of time counts only once the reader has also run out of records. */
    long watermarkWhileReading() {
      long watermark =
          reader instanceof UnboundedSource.UnboundedReader<?> unbounded
              ? unbounded.getWatermark().getMillis()
              : EventTime.MIN;
      return watermark >= EventTime.END_OF_GLOBAL_WINDOW ? EventTime.MIN : watermark;
    }

    /** Lets the source forget the records that earlier tasks have passed on. */
    void acknowledgeIfDue() throws IOException {
      if (reader instanceof UnboundedSource.UnboundedReader<?> unbounded
          && System.nanoTime() - acknowledgedNanos > ACKNOWLEDGE_EVERY_NANOS) {
        unbounded.getCheckpointMark().finalizeCheckpoint();
        acknowledgedNanos = System.nanoTime();
      }
    }
  }
}
