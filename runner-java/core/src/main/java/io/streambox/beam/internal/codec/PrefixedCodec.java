package io.streambox.beam.internal.codec;

import java.io.IOException;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.LengthPrefixCoder;
import org.jspecify.annotations.Nullable;

/**
 * Writes LengthPrefixCoder's encoding without that coder's intermediate stream. Every key of a
 * user's own type has this encoding.
 */
@SuppressWarnings("deprecation") // The prefixed bytes are in Beam's outer context.
final class PrefixedCodec extends Codec {
  private final Coder<?> original;
  private final Coder<@Nullable Object> coder;

  PrefixedCodec(LengthPrefixCoder<?> prefixed) {
    original = prefixed.getValueCoder();
    coder = PerThreadCoder.of(original);
  }

  @Override
  public boolean isImmutable() {
    return Immutability.of(original);
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    int start = out.size();
    coder.encode(value, out, Coder.Context.OUTER);
    out.prefixWithLength(start);
  }

  @Override
  public @Nullable Object read(ByteSource in) throws IOException {
    return coder.decode(in.readPart((int) in.readVarint()), Coder.Context.OUTER);
  }
}
