package io.streambox.beam.internal.bundle;

import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.engine.Task;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Steps through the rows of a task's inputs, one at a time. For one thread. */
public final class RowCursor {
  private final Iterator<Task.Input> inputs;
  private final SpanCodec spanCodec;
  private final ByteSource scratch = new ByteSource();
  private @Nullable BundleReader bundle;
  private Metadata metadata = Metadata.INITIAL;
  private int row = -1;
  private int inputEnd;
  private int span;
  private int spanEnd;

  public RowCursor(List<Task.Input> inputs, SpanCodec spanCodec) {
    this.inputs = inputs.iterator();
    this.spanCodec = spanCodec;
  }

  /** Moves to the next row, and returns false if there is none. */
  public boolean advance() throws IOException {
    return ++row < spanEnd || advanceToNextSpan();
  }

  private boolean advanceToNextSpan() throws IOException {
    if (row >= inputEnd) {
      if (!inputs.hasNext()) {
        return false;
      }
      Task.Input input = inputs.next();
      bundle = new BundleReader(input.bundle(), scratch);
      row = input.firstRow();
      inputEnd = row + input.rowCount();
      span = -1;
    }
    do {
      spanEnd = Math.min(bundle().spanEnd(++span), inputEnd);
    } while (spanEnd <= row);
    metadata = bundle().metadata(span, spanCodec);
    return true;
  }

  private BundleReader bundle() {
    return Objects.requireNonNull(bundle, "the cursor is before its first row");
  }

  public Metadata metadata() {
    return metadata;
  }

  public long timestamp() {
    return bundle().timestamp(row);
  }

  /** Returns the row's key, which is valid until the next call for a key or a value. */
  public ByteSource key() {
    return bundle().key(row);
  }

  public ByteSource value() {
    return bundle().value(row);
  }

  /** Returns the value's bytes in an array that the caller may keep. */
  public byte[] copyValue() {
    return bundle().copyValue(row);
  }
}
