package io.streambox.beam.internal.step.rowio;

import io.streambox.beam.internal.bundle.BundleWriter;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.SpanCodec;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.Field;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepContext;
import java.io.IOException;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.KV;
import org.jspecify.annotations.Nullable;

/**
 * Encodes elements as the rows of a bundle.
 *
 * <p>This class is a template for {@link ClassCopy}: each use of it in a job gets its own copy of
 * the class, which the JIT profiles separately.
 */
final class WriteRowsStep implements Receiver {
  private final StepContext context;

  /** Null if the rows have no keys. Otherwise the elements are KVs, unless there is a tag. */
  private final @Nullable Codec keys;

  /** Set for a side of a join. Both codecs then take their fields from the whole element. */
  private final @Nullable JoinSideTag tag;

  private final Codec values;
  private final SpanCodec spans;
  private final BundleWriter writer;
  private final Field key = new Field();
  private final Field value = new Field();

  private @Nullable Metadata currentMetadata;

  WriteRowsStep(
      StepContext context, RowFormat format, @Nullable JoinSideTag tag, BundleWriter writer) {
    this.context = context;
    this.keys = format.keys();
    this.tag = tag;
    this.values = format.values();
    this.spans = format.spans();
    this.writer = writer;
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public void accept(@Nullable Object element, long timestamp, Metadata metadata) {
    context.mark();
    try {
      if (keys == null) {
        values.encode(element, value);
      } else if (tag != null) {
        keys.encode(element, key);
        values.encodeAfter(tag.wordAt(timestamp), element, value);
      } else {
        KV<?, ?> pair = (KV<?, ?>) Codec.notNull(element, "KV");
        keys.encode(pair.getKey(), key);
        values.encode(pair.getValue(), value);
      }
      if (metadata == currentMetadata) {
        writer.append(timestamp, key, value);
      } else {
        appendInNewSpan(timestamp, metadata);
      }
    } catch (Throwable e) {
      throw context.fail(e);
    }
  }

  @Override
  public boolean mayChangeInput() {
    return false;
  }

  private void appendInNewSpan(long timestamp, Metadata metadata) throws IOException {
    if (spans.canEncode(metadata)) {
      currentMetadata = metadata;
      writer.setMetadata(metadata);
      writer.append(timestamp, key, value);
      return;
    }
    // The element's assigner is not the one that this edge has, so the element is written once for
    // each of its windows, as an explicit window.
    for (BoundedWindow window : metadata.windowsAt(timestamp)) {
      appendInNewSpan(timestamp, metadata.withWindow(window));
    }
  }
}
