package io.streambox.beam.internal.files;

import io.streambox.beam.internal.codec.Immutability;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.beam.sdk.coders.AtomicCoder;
import org.apache.beam.sdk.coders.ByteArrayCoder;

/**
 * A chunk of records, laid out as {@link Chunks} says, in the form that is kept in state. It is
 * declared immutable, because a bare array would be checked for changes in place and copied when it
 * is output.
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared or changed.
record Chunk(byte[] bytes) implements Immutability.Declared {
  static final class Coder extends AtomicCoder<Chunk> {
    @Override
    public void encode(Chunk chunk, OutputStream out) throws IOException {
      ByteArrayCoder.of().encode(chunk.bytes, out);
    }

    @Override
    public Chunk decode(InputStream in) throws IOException {
      return new Chunk(ByteArrayCoder.of().decode(in));
    }
  }
}
