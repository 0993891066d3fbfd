package io.streambox.beam.internal.fragment;

import io.streambox.beam.internal.engine.FragmentEngine;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How much a subtask has received of each of its side inputs since it started. Side inputs are
 * broadcast, so every subtask that reads one reaches the same figures, though not at the same time.
 * Immutable.
 */
record ViewProgress(Map<Integer, Received> byView) {
  static final ViewProgress NONE = new ViewProgress(Map.of());

  /**
   * Starts an exchange buffer that holds these figures. A buffer of rows starts with the number of
   * its exchange output instead.
   */
  private static final int MARKER = -1;

  // An exchange buffer has each view's node number, watermark and count of buffers.
  private static final int BYTES_PER_VIEW = Integer.BYTES + 2 * Long.BYTES;

  /**
   * What has arrived for one view, which is a node that holds a side input. A triggered view's
   * window can be read before the watermark closes it, so the buffers count too.
   */
  record Received(long watermark, long buffers) {
    static final Received NOTHING = new Received(Long.MIN_VALUE, 0);
  }

  ViewProgress withBuffer(int view) {
    return with(view, new Received(of(view).watermark, of(view).buffers + 1));
  }

  ViewProgress withWatermark(int view, long watermark) {
    return with(view, new Received(watermark, of(view).buffers));
  }

  private ViewProgress with(int view, Received received) {
    Map<Integer, Received> changed = new HashMap<>(byView);
    changed.put(view, received);
    return new ViewProgress(changed);
  }

  private Received of(int view) {
    return byView.getOrDefault(view, Received.NOTHING);
  }

  /** Whether at least as much has arrived here as at {@code other}, for each of these views. */
  boolean hasReached(ViewProgress other, List<Integer> views) {
    return views.stream()
        .allMatch(
            view ->
                of(view).watermark >= other.of(view).watermark
                    && of(view).buffers >= other.of(view).buffers);
  }

  /** Returns an exchange buffer that takes these figures to a subtask. */
  byte[] toExchangeBuffer(int target) {
    ByteBuffer buffer =
        ByteBuffer.allocate(
                FragmentEngine.EXCHANGE_BUFFER_HEADER_BYTES + BYTES_PER_VIEW * byView.size())
            .order(ByteOrder.LITTLE_ENDIAN)
            .putInt(MARKER)
            .putInt(target);
    byView.forEach(
        (view, received) ->
            buffer.putInt(view).putLong(received.watermark).putLong(received.buffers));
    return buffer.array();
  }

  /** Returns the figures in an exchange buffer, or null if it is of another kind. */
  static @Nullable ViewProgress fromExchangeBuffer(byte[] exchangeBuffer) {
    ByteBuffer buffer = ByteBuffer.wrap(exchangeBuffer).order(ByteOrder.LITTLE_ENDIAN);
    if (buffer.getInt() != MARKER) {
      return null;
    }
    buffer.position(FragmentEngine.EXCHANGE_BUFFER_HEADER_BYTES);
    Map<Integer, Received> byView = new HashMap<>();
    while (buffer.hasRemaining()) {
      byView.put(buffer.getInt(), new Received(buffer.getLong(), buffer.getLong()));
    }
    return new ViewProgress(byView);
  }
}
