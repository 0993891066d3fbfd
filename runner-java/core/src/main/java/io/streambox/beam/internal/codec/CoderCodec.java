package io.streambox.beam.internal.codec;

import java.io.IOException;
import org.apache.beam.sdk.coders.Coder;
import org.jspecify.annotations.Nullable;

/** Calls a Beam coder. */
@SuppressWarnings("deprecation") // A length-prefixed value is in Beam's outer context.
final class CoderCodec extends Codec {
  private final Coder<?> original;
  private final Coder<@Nullable Object> coder;

  private final boolean isOuter;

  CoderCodec(Coder<?> coder) {
    this(coder, false);
  }

  /** If {@code isOuter}, the encoding does not delimit itself, and takes the whole source. */
  CoderCodec(Coder<?> coder, boolean isOuter) {
    this.isOuter = isOuter;
    this.original = coder;
    this.coder = PerThreadCoder.of(coder);
  }

  @Override
  public boolean isImmutable() {
    return Immutability.of(original);
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    if (isOuter) {
      coder.encode(value, out, Coder.Context.OUTER);
    } else {
      coder.encode(value, out);
    }
  }

  @Override
  public @Nullable Object read(ByteSource in) throws IOException {
    return isOuter ? coder.decode(in, Coder.Context.OUTER) : coder.decode(in);
  }
}
