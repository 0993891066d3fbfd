package io.streambox.beam.internal.files;

import io.streambox.beam.internal.codec.Immutability;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.beam.sdk.coders.AtomicCoder;
import org.apache.beam.sdk.coders.ByteArrayCoder;

/**
 * A file sink's chunk, which is a count and that many encoded records, in the form that is kept in
 * state. It is declared immutable, because the runner would check a bare array in state for changes
 * made in place, and would copy it when it is output.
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
