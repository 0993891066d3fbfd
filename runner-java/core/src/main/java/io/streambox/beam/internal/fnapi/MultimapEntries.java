package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.state.StateEntry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/** Turns a multimap's stored entries into the {@code KV<key, Iterable<value>>} a harness reads. */
final class MultimapEntries {
  private MultimapEntries() {}

  /**
   * Encodes one entry as its key, the number of its values, and the values. A harness appends
   * values without a count, so they must be decoded to be counted. A value whose encoding is empty
   * is stored as one byte of padding, which is counted but left out of the result.
   */
  static ByteString encode(StateEntry entry, Coder<?> valueCoder) {
    ByteSource values = entry.values();
    int count = 0;
    boolean padded = false;
    try {
      for (; values.available() > 0; count++) {
        int before = values.available();
        valueCoder.decode(values);
        padded = values.available() == before && values.read() >= 0;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return ByteString.copyFrom(entry.key())
        .concat(ByteString.copyFrom(ByteBuffer.allocate(Integer.BYTES).putInt(count).array()))
        .concat(ByteString.copyFrom(entry.bytes(), entry.offset(), padded ? 0 : entry.size()));
  }
}
