package io.streambox.beam.internal.rows;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.PackedFields;
import java.io.IOException;
import java.util.List;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.values.Row;
import org.jspecify.annotations.Nullable;

/**
 * Writes some leaf fields of an element that has a schema, as a packed row. It cannot decode, since
 * those fields do not make a whole element.
 */
public final class LeavesCodec extends Codec {
  private final SerializableFunction<Object, Row> toRow;
  private final List<Leaf> leaves;
  private final List<Codec> codecs;

  @SuppressWarnings("unchecked")
  public LeavesCodec(SchemaCoder<?> coder, List<Leaf> leaves) {
    this.toRow = (SerializableFunction<Object, Row>) coder.getToRowFunction();
    this.leaves = leaves;
    this.codecs = leaves.stream().map(leaf -> PackedFields.codecOf(leaf.type())).toList();
  }

  @Override
  public void write(@Nullable Object element, ByteSink out) throws IOException {
    Row row = toRow.apply(notNull(element, "element"));
    for (int i = 0; i < leaves.size(); i++) {
      codecs.get(i).write(leaves.get(i).valueIn(row), out);
    }
  }

  @Override
  public Object read(ByteSource in) {
    throw new UnsupportedOperationException("Some of an element's fields do not make one");
  }
}
