package io.streambox.beam.internal.ingress;

import io.streambox.beam.internal.engine.NativeLibrary;
import io.streambox.beam.internal.proto.Ingress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A native listener at one address, which merges the records of all its senders into one sequence.
 * It serves StreamIO's expansion to plain Beam, which other runners use. Thread-safe.
 */
final class Feed {
  static final class Element {
    final Instant timestamp;

    /**
     * A byte of 0 followed by a packed row, or a byte of 1 followed by a packed dead letter, which
     * describes a record that could not be read.
     */
    final byte[] bytes;

    private Element(ByteBuffer batch) {
      timestamp = Instant.ofEpochMilli(batch.getLong());
      bytes = new byte[batch.getInt()];
      batch.get(bytes);
    }
  }

  /** The handle of the native listener. */
  private final long handle;

  /** The elements that have been read from the listener and not yet returned. */
  private ByteBuffer batch = ByteBuffer.allocate(0);

  private Instant watermark = BoundedWindow.TIMESTAMP_MIN_VALUE;
  private Instant watermarkAfterBatch = watermark;
  private long position;

  /** Starts to listen. The count of elements starts at {@code position}. */
  Feed(Ingress ingress, long position) {
    this.position = position;
    NativeLibrary.load();
    handle = open(ingress.toByteArray());
  }

  /** Returns the next element, or null if none has arrived. Never waits. */
  synchronized @Nullable Element next() {
    if (!batch.hasRemaining()) {
      watermark = watermarkAfterBatch;
      batch = ByteBuffer.wrap(read(handle)).order(ByteOrder.LITTLE_ENDIAN);
      watermarkAfterBatch = Instant.ofEpochMilli(batch.getLong());
    }
    if (batch.hasRemaining()) {
      position++;
      return new Element(batch);
    }
    watermark = watermarkAfterBatch;
    return null;
  }

  /**
   * Returns a watermark that holds for the element that was last returned, and for all later
   * elements.
   */
  synchronized Instant watermark() {
    return watermark;
  }

  /**
   * Returns how many elements of the source have been returned, including those before this feed
   * was opened.
   */
  synchronized long position() {
    return position;
  }

  void close() {
    dispose(handle);
  }

  // These methods are implemented in native/jni/feed_entry_points.cc.

  private static native long open(byte[] ingress);

  /**
   * Returns a batch: the watermark that follows it, and then each element's timestamp, 32-bit
   * length and bytes.
   */
  private static native byte[] read(long handle);

  private static native void dispose(long handle);
}
