package io.streambox.beam.internal.step;

import com.google.protobuf.ByteString;
import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.proto.Stored;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.io.BoundedSource;
import org.apache.beam.sdk.io.FileBasedSource;
import org.apache.beam.sdk.io.Source;
import org.apache.beam.sdk.io.UnboundedSource;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/**
 * One split of a source, and its reader. It moves between threads from task to task, and the engine
 * gives it to only one at a time.
 */
final class SourceSplit {
  private static final long MARK_EVERY_NANOS = TimeUnit.SECONDS.toNanos(1);

  /**
   * A bounded reader is asked to stop after this share of what it has left, and then after twice as
   * much, until it agrees. Its records may be slow to process, so it should keep few.
   */
  private static final double MIN_FRACTION_KEPT = 0x1p-30;

  final ReadMeter.Split meter = new ReadMeter.Split();

  private Source<?> source;
  private @Nullable ByteString serialized;
  private @Nullable ByteString mark;
  private Source.@Nullable Reader<?> reader;

  /** What a bounded reader has given up, to be read once it has ended. */
  private @Nullable BoundedSource<?> residual;

  /** Of {@link #source}. A file gives the same records each time, so this is its position. */
  private long recordsRead;

  private boolean isExhausted;
  private volatile boolean isDone;
  private boolean hasGivenLastMark;
  private long markedNanos = System.nanoTime();

  private final Queue<UnboundedSource.CheckpointMark> committedMarks =
      new ConcurrentLinkedQueue<>();

  SourceSplit(Source<?> source) {
    this.source = source;
  }

  SourceSplit(Source<?> source, Stored.SourcePosition.Split stored) {
    this(source);
    isDone = stored.getIsDone();
    recordsRead = stored.getRecordsRead();
    mark = stored.hasMark() ? stored.getMark() : null;
    meter.markConsumedUpTo(isDone ? 1 : 0);
  }

  synchronized Outcome read(
      Task task, StepContext context, BundleLimits bundles, SourceLoop records) throws IOException {
    if (isDone || isExhausted || (task.has(Task.DRAINS) && source instanceof UnboundedSource)) {
      return end(context);
    }
    Source.Reader<?> open = reader;
    boolean more;
    if (open == null) {
      open = reader = newReader(context.options());
      more = start(open, context);
      meter.setReader(open);
    } else if (task.has(Task.SEEKS_REST) && source instanceof FileBasedSource) {
      return Outcome.readTo(EventTime.MIN, true);
    } else {
      finalizeCommittedMarks();
      if (System.nanoTime() - markedNanos > MARK_EVERY_NANOS) {
        markUnlessCheckpointing(context);
      }
      if (task.has(Task.SEEKS_REST)
          && residual == null
          && open instanceof BoundedSource.BoundedReader<?> bounded) {
        residual = splitOffResidual(bounded);
      }
      more = open.advance();
    }
    boolean foundRecords = more;
    while (more) {
      bundles.startBundle();
      meter.beginBundle(bundles);
      more = records.readRecords(open);
      while (more && bundles.extend()) {
        more = open.advance() && records.readRecords(open);
      }
      meter.endBundle();
      recordsRead += bundles.elementsCounted();
      if (more && bundles.shouldYield()) {
        return Outcome.readTo(watermarkWhileReading(), false);
      }
      more = more && open.advance();
    }
    return outOfRecords(context, foundRecords);
  }

  /** Returns whether the reader is at a record, which is the first that has not been read. */
  private boolean start(Source.Reader<?> opened, StepContext context) throws IOException {
    boolean more = opened.start();
    for (long skipped = 0; skipped < recordsRead; skipped++) {
      if (!more) {
        throw new IOException(
            source
                + " has fewer records than the snapshot says were read from it. To read it afresh, start without that snapshot");
      }
      context.stage().throwIfFailedOrStopped();
      more = opened.advance();
    }
    return more;
  }

  /** Splits may share objects that are not thread-safe, so each reader gets a copy of its own. */
  private Source.Reader<?> newReader(PipelineOptions options) throws IOException {
    Source<?> copy = JavaSerialization.copy(source);
    return copy instanceof UnboundedSource<?, ?> unbounded
        ? resume(unbounded, options)
        : ((BoundedSource<?>) copy).createReader(options);
  }

  private <M extends UnboundedSource.CheckpointMark> Source.Reader<?> resume(
      UnboundedSource<?, M> unbounded, PipelineOptions options) throws IOException {
    return unbounded.createReader(
        options, mark == null ? null : unbounded.getCheckpointMarkCoder().decode(mark.newInput()));
  }

  /**
   * A bounded reader that is not a file's has no position to store, but what it splits off has not
   * been begun.
   */
  private @Nullable BoundedSource<?> splitOffResidual(BoundedSource.BoundedReader<?> bounded) {
    Double consumed = bounded.getFractionConsumed();
    for (double share = MIN_FRACTION_KEPT;
        consumed != null && consumed < 1 && share < 1;
        share *= 2) {
      double kept = consumed + (1 - consumed) * share;
      BoundedSource<?> splitOff = bounded.splitAtFraction(kept);
      if (splitOff != null) {
        meter.markConsumedUpTo(kept);
        return splitOff;
      }
    }
    return null;
  }

  private Outcome outOfRecords(StepContext context, boolean foundRecords) throws IOException {
    if (reader instanceof UnboundedSource.UnboundedReader<?> unbounded) {
      long watermark = unbounded.getWatermark().getMillis();
      // The last records are acknowledged by one more task, once this one has passed them on.
      isExhausted = watermark >= EventTime.MAX;
      return isExhausted ? Outcome.NONE : Outcome.caughtUpAt(watermark, foundRecords);
    } else if (residual == null) {
      return end(context);
    }
    source = residual;
    recordsRead = 0;
    serialized = null;
    residual = null;
    closeReader();
    return Outcome.readTo(EventTime.MIN, true);
  }

  /** An unbounded reader stays open until the job ends, since its last mark has yet to be safe. */
  private Outcome end(StepContext context) throws IOException {
    isDone = true;
    meter.markConsumedUpTo(1);
    if (source instanceof UnboundedSource) {
      finalizeCommittedMarks();
      markUnlessCheckpointing(context);
    } else {
      closeReader();
    }
    return Outcome.readTo(EventTime.MAX, false);
  }

  /** The end of time counts only once the reader has also run out of records. */
  private long watermarkWhileReading() {
    long watermark =
        reader instanceof UnboundedSource.UnboundedReader<?> unbounded
            ? unbounded.getWatermark().getMillis()
            : EventTime.MIN;
    return watermark >= EventTime.END_OF_GLOBAL_WINDOW ? EventTime.MIN : watermark;
  }

  /**
   * Lets the source forget what has been read, once the job has output all that came of it. Marks
   * are taken even while earlier ones wait, since JMS and MQTT move their watermarks only then.
   */
  private void markUnlessCheckpointing(StepContext context) {
    if (context.stage().settings().recovery().takesCheckpoints()
        || !(reader instanceof UnboundedSource.UnboundedReader<?> unbounded)) {
      return;
    }
    UnboundedSource.CheckpointMark latest = unbounded.getCheckpointMark();
    markedNanos = System.nanoTime();
    if (latest != null) {
      context.stage().afterCommit(context, () -> onCommitted(latest));
    }
  }

  /** A mark may share objects with its reader, so one that is still reading acknowledges it. */
  private void onCommitted(UnboundedSource.CheckpointMark committed) {
    committedMarks.add(committed);
    if (isDone) {
      finalizeCommittedMarks();
    }
  }

  private synchronized void finalizeCommittedMarks() {
    for (UnboundedSource.CheckpointMark committed; (committed = committedMarks.poll()) != null; ) {
      finalizeMark(committed);
    }
  }

  /** While the job is frozen, when no bounded reader is open but a file's. */
  @SuppressWarnings("unchecked")
  synchronized Stored.SourcePosition.Split position(Consumer<Runnable> finalizers)
      throws IOException {
    if (reader instanceof BoundedSource.BoundedReader && !(source instanceof FileBasedSource)) {
      throw new IllegalStateException("A snapshot was taken in the middle of a bounded split");
    } else if (reader instanceof UnboundedSource.UnboundedReader<?> unbounded
        && !hasGivenLastMark) {
      hasGivenLastMark = isDone;
      UnboundedSource.CheckpointMark latest = unbounded.getCheckpointMark();
      Coder<Object> coder =
          (Coder<Object>) (Coder<?>) ((UnboundedSource<?, ?>) source).getCheckpointMarkCoder();
      // Beam's own expansion lets a reader that has no position give no mark.
      if (latest != null) {
        ByteString.Output encoded = ByteString.newOutput();
        coder.encode(latest, encoded);
        mark = encoded.toByteString();
        finalizers.accept(() -> finalizeMark(latest));
      }
    }
    Stored.SourcePosition.Split.Builder stored =
        Stored.SourcePosition.Split.newBuilder().setIsDone(isDone);
    if (!isDone) {
      if (serialized == null) {
        serialized = ByteString.copyFrom(JavaSerialization.toBytes(source));
      }
      stored
          .setSource(serialized)
          .setRecordsRead(source instanceof FileBasedSource ? recordsRead : 0);
      Optional.ofNullable(mark).ifPresent(stored::setMark);
    }
    return stored.build();
  }

  private static void finalizeMark(UnboundedSource.CheckpointMark committed) {
    try {
      committed.finalizeCheckpoint();
    } catch (IOException e) {
      throw new UncheckedIOException("Could not finalize a source's checkpoint mark", e);
    }
  }

  synchronized void closeReader() throws IOException {
    Source.Reader<?> open = reader;
    reader = null;
    meter.setReader(null);
    if (open != null) {
      try (open) {
        finalizeCommittedMarks();
      }
    }
  }
}
