package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.codegen.ClassCopy;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Writes LengthPrefixCoder's encoding without that coder's intermediate stream. Every key of a
 * user's own type has this encoding.
 *
 * <p>This class is a template for {@link ClassCopy}, so the JIT profiles each use of it separately.
 */
final class PrefixedCodec extends Codec {
  private final Codec contents;

  /** The codec for the contents must write the encoding of Beam's outer context. */
  PrefixedCodec(Codec contents) {
    this.contents = contents;
  }

  @Override
  public boolean isImmutable() {
    return contents.isImmutable();
  }

  @Override
  public void write(@Nullable Object value, ByteSink out) throws IOException {
    int start = out.size();
    contents.write(value, out);
    out.prefixWithLength(start);
  }

  @Override
  public @Nullable Object read(ByteSource in) throws IOException {
    return contents.read(in.readPart((int) in.readSmallVarint()));
  }
}
