package io.streambox.beam.internal.codec;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.values.Row;
import org.jspecify.annotations.Nullable;

/**
 * Encodes a {@link Row} as the engine's packed row, which is its fields' encodings concatenated.
 * See docs/dev/formats.md.
 */
public final class PackedRowCodec extends Codec {
  private final Schema schema;
  private final Codec[] fields;

  public PackedRowCodec(Schema schema) {
    this.schema = schema;
    this.fields =
        schema.getFields().stream()
            .map(field -> PackedFields.codecOf(field.getType()))
            .toArray(Codec[]::new);
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    Row row = (Row) notNull(value, "Row");
    for (int index = 0; index < fields.length; index++) {
      fields[index].write(row.getValue(index), out);
    }
  }

  @Override
  public Row read(ByteSource in) throws IOException {
    List<@Nullable Object> values = new ArrayList<>(fields.length);
    for (Codec field : fields) {
      values.add(field.read(in));
    }
    return Row.withSchema(schema).attachValues(values);
  }
}
