package io.streambox.beam.internal.step.rowio;

import io.streambox.beam.internal.bundle.BundleWriter;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.SpanCodec;
import io.streambox.beam.internal.codec.StringBatch;
import io.streambox.beam.internal.step.Lifecycle;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepContext;
import org.jspecify.annotations.Nullable;

/**
 * Writes records of text as rows that have no keys, a batch at a time. The rows and their order are
 * those that {@link WriteRowsStep} would write, and that step still gets any element that does not
 * suit a batch. For one thread.
 */
final class WriteStringsStep implements Receiver, Lifecycle {
  private final StepContext context;
  private final SpanCodec spans;
  private final Receiver oneByOne;
  private final BundleWriter writer;
  private final StringBatch batch = new StringBatch();
  private final long[] timestamps = new long[StringBatch.MAX_STRINGS];

  /** The metadata of the rows that the writer takes next, or null if that is not known. */
  private @Nullable Metadata currentMetadata;

  WriteStringsStep(StepContext context, SpanCodec spans, RowSink.Writer rows) {
    this.context = context;
    this.spans = spans;
    this.oneByOne = rows.receiver();
    this.writer = rows.bundles();
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public void accept(@Nullable Object element, long timestamp, Metadata metadata) {
    if (metadata == currentMetadata && element instanceof String text && StringBatch.takes(text)) {
      timestamps[batch.size()] = timestamp;
      batch.add(text);
      if (batch.size() == StringBatch.MAX_STRINGS) {
        writeBatch();
      }
    } else {
      writeBatch();
      oneByOne.accept(element, timestamp, metadata);
      currentMetadata = spans.canEncode(metadata) ? metadata : null;
    }
  }

  @Override
  public boolean mayChangeInput() {
    return false;
  }

  @Override
  public void finishBundle() {
    writeBatch();
    writer.flush();
  }

  private void writeBatch() {
    if (batch.size() == 0) {
      return;
    }
    context.mark();
    try {
      writer.appendValues(batch.size(), timestamps, batch.encode(), batch.ends());
      batch.clear();
    } catch (Throwable e) {
      throw context.fail(e);
    }
  }
}
