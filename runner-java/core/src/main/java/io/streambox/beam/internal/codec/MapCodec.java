package io.streambox.beam.internal.codec;

import com.google.common.collect.Maps;
import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes MapCoder's nested encoding: the size in four bytes, and then each key and value.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class MapCodec extends Codec {
  private final Codec keys;
  private final Codec values;

  MapCodec(Codec keys, Codec values) {
    this.keys = keys;
    this.values = values;
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    Map<?, ?> map = (Map<?, ?>) notNull(value, "Map");
    out.writeBigEndian(map.size(), Integer.BYTES);
    for (Map.Entry<?, ?> entry : map.entrySet()) {
      keys.write(entry.getKey(), out);
      values.write(entry.getValue(), out);
    }
  }

  @Override
  @SuppressWarnings("MixedMutabilityReturnType") // The coder's results are the same.
  public Object read(ByteSource in) throws IOException {
    int size = (int) in.readBigEndian(Integer.BYTES);
    if (size == 0) {
      return Collections.emptyMap();
    }
    Map<@Nullable Object, @Nullable Object> map =
        Maps.newHashMapWithExpectedSize(in.capacityFor(size));
    for (int i = 0; i < size; i++) {
      map.put(keys.read(in), values.read(in));
    }
    return map;
  }
}
