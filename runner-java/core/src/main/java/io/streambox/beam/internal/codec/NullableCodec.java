package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Writes NullableCoder's encoding: 0 for null, or 1 and the value.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class NullableCodec extends Codec {
  private final Codec values;

  NullableCodec(Codec values) {
    this.values = values;
  }

  @Override
  public boolean isImmutable() {
    return values.isImmutable();
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    out.write(value == null ? 0 : 1);
    if (value != null) {
      values.write(value, out);
    }
  }

  @Override
  public @Nullable Object read(ByteSource in) throws IOException {
    return Boolean.TRUE.equals(ScalarCodecs.BOOLEAN.read(in)) ? values.read(in) : null;
  }
}
