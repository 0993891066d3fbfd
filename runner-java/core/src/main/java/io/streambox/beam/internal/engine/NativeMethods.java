package io.streambox.beam.internal.engine;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The JNI surface, implemented in native/jni/entry_points.cc. Each method does what its namesake in
 * {@link Engine} does, for the session that {@link #open} returned. None calls back into Java.
 *
 * <p>A task comes back as the words {@code id, node, kind, epoch, split, input count}, then {@code
 * first row, row count} for each input, then the side inputs' watermarks; its inputs' buffers are
 * put in {@code bundles}. A page comes back as its next cursor (8 bytes), its count (4) and its
 * values.
 */
final class NativeMethods {
  /** The most inputs that the engine gives one task. */
  static final int MAX_INPUTS = 64;

  private NativeMethods() {}

  static native String instructionSet();

  static native long open(byte[] plan);

  static native long @Nullable [] next(long session, ByteBuffer[] bundles);

  static native long @Nullable [] nextDownstream(long session, long task, ByteBuffer[] bundles);

  static native ByteBuffer allocate(long session, int bytes);

  static native int emit(long session, long task, int port, ByteBuffer bundle);

  static native void defer(
      long session, long task, ByteBuffer bundle, int sideInput, long windowMaxTimestamp);

  static native byte[] readSideInput(
      long session,
      long task,
      int sideInput,
      int windowKind,
      long windowStart,
      long windowMaxTimestamp,
      byte[] encodedWindow,
      long cursor);

  static native byte[] readGroup(long session, long task, int input, long cursor);

  static native void complete(
      long session, long task, int splitCount, long watermark, boolean caughtUp);

  static native long lateRows(long session, int node);

  static native void stop(long session);

  static native void close(long session);
}
