package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import org.apache.beam.sdk.values.KV;
import org.jspecify.annotations.Nullable;

/**
 * The codec for a KvCoder: the key's encoding, and then the value's.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class KvCodec extends Codec {
  private final Codec keys;
  private final Codec values;
  private final boolean bothAreVarints;

  KvCodec(Codec keys, Codec values) {
    this.keys = keys;
    this.values = values;
    this.bothAreVarints = VarintCodecs.includes(keys) && VarintCodecs.includes(values);
  }

  @Override
  public boolean isImmutable() {
    return keys.isImmutable() && values.isImmutable();
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    KV<?, ?> pair = (KV<?, ?>) notNull(value, "KV");
    keys.write(pair.getKey(), out);
    values.write(pair.getValue(), out);
  }

  @Override
  public Object read(ByteSource in) throws IOException {
    return KV.of(keys.read(in), values.read(in));
  }

  @Override
  public void encode(@Nullable Object value, Field field) throws IOException {
    // Two varints often fit in one word. When they do not, encoding them again costs little.
    if (bothAreVarints && value instanceof KV<?, ?> pair) {
      keys.encode(pair.getKey(), field);
      long keyWord = field.word();
      int keySize = field.size();
      values.encode(pair.getValue(), field);
      if (keySize + field.size() <= Field.INLINE_BYTES) {
        field.set(keyWord | (field.word() << (Byte.SIZE * keySize)), keySize + field.size());
        return;
      }
    }
    super.encode(value, field);
  }
}
