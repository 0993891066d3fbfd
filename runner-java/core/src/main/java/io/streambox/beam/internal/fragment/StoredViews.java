package io.streambox.beam.internal.fragment;

import com.google.protobuf.ByteString;
import io.streambox.beam.internal.proto.Stored;
import java.io.IOException;
import java.util.List;

/** One subtask's copy of its fragment's views, as a cluster stores it. */
final class StoredViews {
  private final Stored.ViewCopy.Builder copy = Stored.ViewCopy.newBuilder();

  /** {@code watermark} is that of the step that reads them. */
  StoredViews(long watermark) {
    copy.setWatermark(watermark);
  }

  /** The one whose reader was furthest behind has every window that the others have. */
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
