package io.streambox.beam.internal.files;

import io.streambox.beam.internal.codec.ByteSink;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.beam.sdk.transforms.windowing.PaneInfo;

/**
 * The layout of a chunk, which is a batch of encoded records for one file, and of its key.
 * Snapshots store both, so the layout must not change.
 *
 * <p>A chunk is a 32-bit count and that many records in their coder's nested encoding. Its key is
 * the 32-bit hash of the records' destination, then their encoded pane, and then a 64-bit file
 * number once the chunk has been assigned to a file. Numbers are big-endian.
 */
final class Chunks {
  static final int HEADER_BYTES = Integer.BYTES;

  /** The marker that follows the last chunk of a file. */
  static final byte[] END_OF_FILE = new byte[0];

  private Chunks() {}

  static byte[] of(int count, ByteSink records) {
    return ByteBuffer.allocate(HEADER_BYTES + records.size())
        .putInt(count)
        .put(records.array(), 0, records.size())
        .array();
  }

  static int countOf(byte[] chunk) {
    return ByteBuffer.wrap(chunk).getInt();
  }

  /**
   * Returns how much a chunk adds to its file's size. It is a sum over the records, so the total
   * does not depend on how they were packed. Each record counts one byte more than its encoding,
   * which may be empty.
   */
  static long sizeOf(byte[] chunk) {
    return (long) chunk.length - HEADER_BYTES + countOf(chunk);
  }

  static byte[] keyOf(int destination, PaneInfo pane) throws IOException {
    ByteSink key = new ByteSink();
    key.write(ByteBuffer.allocate(Integer.BYTES).putInt(destination).array());
    PaneInfo.PaneInfoCoder.INSTANCE.encode(pane, key);
    return key.toByteArray();
  }

  /** Returns a chunk's key with the number of its file appended. */
  static byte[] inFile(byte[] key, long file) {
    return ByteBuffer.allocate(key.length + Long.BYTES).put(key).putLong(file).array();
  }

  static int destinationIn(byte[] key) {
    return ByteBuffer.wrap(key).getInt();
  }

  static PaneInfo paneIn(byte[] key) throws IOException {
    return PaneInfo.PaneInfoCoder.INSTANCE.decode(
        new ByteArrayInputStream(key, Integer.BYTES, key.length - Integer.BYTES));
  }
}
