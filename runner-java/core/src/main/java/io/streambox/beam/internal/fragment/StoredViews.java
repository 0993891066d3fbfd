package io.streambox.beam.internal.fragment;

import com.google.protobuf.ByteString;
import io.streambox.beam.internal.proto.Stored;
import java.io.IOException;
import java.util.List;

/**
 * One subtask's copy of its fragment's side-input views, in the form that Flink stores. Not
 * thread-safe.
 */
final class StoredViews {
  private final Stored.ViewCopy.Builder copy = Stored.ViewCopy.newBuilder();

  /**
   * Makes an empty copy. {@code watermark} is the output watermark of the step that reads the
   * views.
   */
  StoredViews(long watermark) {
    copy.setWatermark(watermark);
  }

  /**
   * Returns the copy with the lowest watermark. Its subtask had discarded the least, so it has
   * every window that the other copies have.
   */
  static StoredViews mostCompleteOf(Iterable<byte[]> copies) throws IOException {
    StoredViews mostComplete = new StoredViews(Long.MAX_VALUE);
    for (byte[] encoded : copies) {
      Stored.ViewCopy other = Stored.ViewCopy.parseFrom(encoded);
      if (other.getWatermark() < mostComplete.copy.getWatermark()) {
        mostComplete.copy.clear().mergeFrom(other);
      }
    }
    return mostComplete;
  }

  /** Adds frames to a view. {@code view} is the id that {@link Fragments#idOf} gives its node. */
  void add(String view, byte[] frames) {
    copy.addFramesBuilder().setView(view).setBytes(ByteString.copyFrom(frames));
  }

  List<byte[]> framesOf(String view) {
    return copy.getFramesList().stream()
        .filter(frames -> frames.getView().equals(view))
        .map(frames -> frames.getBytes().toByteArray())
        .toList();
  }

  byte[] encode() {
    return copy.build().toByteArray();
  }
}
