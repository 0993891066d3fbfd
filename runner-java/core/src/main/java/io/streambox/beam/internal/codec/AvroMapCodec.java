package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes a map as Avro's encoder does: in one block, which is a count and the entries, and then a
 * count of zero.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class AvroMapCodec extends Codec {
  private final Codec keys;
  private final Codec values;

  AvroMapCodec(Codec keys, Codec values) {
    this.keys = keys;
    this.values = values;
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    Map<?, ?> map = (Map<?, ?>) notNull(value, "map");
    int size = map.size();
    if (size > 0) {
      AvroScalars.writeLong(size, out);
    }
    for (Map.Entry<?, ?> entry : map.entrySet()) {
      keys.write(entry.getKey(), out);
      values.write(entry.getValue(), out);
      size--;
    }
    // A map whose size was wrong is left to AvroCoder, which takes over when this throws.
    UnsupportedValueException.unless(size == 0);
    out.write(0);
  }

  @Override
  public Object read(ByteSource in) throws IOException {
    long size = AvroScalars.readLong(in);
    Map<@Nullable Object, @Nullable Object> map = new HashMap<>(in.capacityFor(size));
    for (long i = 0; i < size; i++) {
      map.put(keys.read(in), values.read(in));
    }
    // Other encoders may write several blocks.
    UnsupportedValueException.unless(size == 0 || (size > 0 && in.readByte() == 0));
    return map;
  }
}
