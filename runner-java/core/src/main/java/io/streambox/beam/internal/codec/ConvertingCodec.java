package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Writes values that another codec can write once they are converted, as those of a logical type
 * are.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class ConvertingCodec extends Codec {
  private final Function<Object, Object> toBase;
  private final Function<Object, Object> fromBase;
  private final Codec base;

  ConvertingCodec(Function<Object, Object> toBase, Function<Object, Object> fromBase, Codec base) {
    this.toBase = toBase;
    this.fromBase = fromBase;
    this.base = base;
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    base.write(toBase.apply(Objects.requireNonNull(value)), out);
  }

  @Override
  public Object read(ByteSource in) throws IOException {
    return fromBase.apply(Objects.requireNonNull(base.read(in)));
  }
}
