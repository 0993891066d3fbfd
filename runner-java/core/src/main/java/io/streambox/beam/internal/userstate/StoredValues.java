package io.streambox.beam.internal.userstate;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.state.StateEntry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/** Encodes and decodes the values, or the user's keys, of one state variable. For one thread. */
final class StoredValues<T extends @Nullable Object> {
  private final Codec codec;
  private final ByteSink encoded = new ByteSink();

  StoredValues(Codec codec) {
    this.codec = codec;
  }

  boolean areImmutable() {
    return codec.isImmutable();
  }

  /** Returns the encoding in a buffer that is valid until the next call. */
  ByteSink encode(@Nullable T value) {
    encodeInto(value, encoded);
    return encoded;
  }

  boolean encodesAs(@Nullable T value, byte[] bytes) {
    encodeInto(value, encoded);
    return Arrays.equals(encoded.array(), 0, encoded.size(), bytes, 0, bytes.length);
  }

  /**
   * Replaces the contents of {@code out} with the value's encoding. An empty encoding is padded to
   * one byte, so that every value takes up space in a list and none is lost.
   */
  void encodeInto(@Nullable T value, ByteSink out) {
    out.clear();
    try {
      codec.write(value, out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (out.size() == 0) {
      out.write(0);
    }
  }

  @SuppressWarnings({"unchecked", "NullAway"}) // Null only if T allows it.
  T decode(ByteSource in) {
    int before = in.available();
    try {
      T value = (T) codec.read(in);
      // An empty encoding was padded to one byte, which is skipped here.
      if (in.available() == before) {
        in.read();
      }
      return value;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  byte[] encodeKey(@Nullable T key) {
    return encode(key).toByteArray();
  }

  T decodeKey(byte[] key) {
    return decode(new ByteSource(key, 0));
  }

  Iterator<T> decodeAll(StateEntry entry) {
    ByteSource in = entry.values();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return in.available() > 0;
      }

      @Override
      public T next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return decode(in);
      }
    };
  }
}
