package io.streambox.beam.internal.codec;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.beam.sdk.coders.CoderException;
import org.jspecify.annotations.Nullable;

/**
 * Encodes and decodes values, either through a Beam coder or by faster code that gives the same
 * values back. Encodings are self-delimiting, so they can be concatenated. Thread-safe.
 */
public abstract class Codec {
  public abstract void write(@Nullable Object value, ByteSink out) throws IOException;

  public abstract @Nullable Object read(ByteSource in) throws IOException;

  /**
   * Whether none of the codec's values can be changed in place. This may be slow, so callers should
   * keep the result.
   */
  public boolean isImmutable() {
    return false;
  }

  /**
   * Replaces the contents of {@code field} with the value's encoding. Subclasses override this to
   * build an encoding of up to eight bytes directly in a long.
   */
  public void encode(@Nullable Object value, Field field) throws IOException {
    write(value, field.begin());
    field.end();
  }

  /** Replaces the contents of {@code field} with eight bytes and then the value's encoding. */
  public final void encodeAfter(long word, @Nullable Object value, Field field) throws IOException {
    ByteSink out = field.begin();
    out.writeWord(word);
    write(value, out);
    field.end();
  }

  public final byte[] toBytes(@Nullable Object value) {
    ByteSink bytes = new ByteSink();
    try {
      write(value, bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  /** Returns what decoding the value's encoding gives. */
  public final @Nullable Object roundTrip(@Nullable Object value) {
    try {
      return read(new ByteSource(toBytes(value), /* offset= */ 0));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static Object notNull(@Nullable Object value, String type) throws CoderException {
    if (value == null) {
      throw new CoderException("cannot encode a null " + type);
    }
    return value;
  }
}
