package io.streambox.beam.internal.step.window;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.WindowAssigner;
import java.util.List;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;

/**
 * The windows of one slice, which is a range of timestamps that are all in the same windows. It has
 * a {@link Metadata} for each window, derived from the metadata that the slice's elements arrived
 * with. Immutable.
 */
final class SliceWindows {
  static final SliceWindows NONE = new SliceWindows(Metadata.INITIAL, 0, 0, new Metadata[0]);

  final Metadata[] windows;
  private final Metadata inputMetadata;
  private final long start;
  private final long end;

  private SliceWindows(Metadata inputMetadata, long start, long end, Metadata[] windows) {
    this.inputMetadata = inputMetadata;
    this.start = start;
    this.end = end;
    this.windows = windows;
  }

  /** Returns the windows of the slice that contains {@code timestamp}. */
  static SliceWindows around(long timestamp, WindowAssigner assigner, Metadata inputMetadata) {
    List<IntervalWindow> assigned = assigner.windowsOf(timestamp);
    Metadata[] windows = new Metadata[assigned.size()];
    for (int i = 0; i < windows.length; i++) {
      windows[i] = inputMetadata.withWindow(assigned.get(i));
    }
    return new SliceWindows(
        inputMetadata, assigner.sliceStart(timestamp), assigner.sliceEnd(timestamp), windows);
  }

  @SuppressWarnings("ReferenceEquality")
  boolean contains(long timestamp, Metadata metadata) {
    return metadata == inputMetadata && timestamp >= start && timestamp < end;
  }
}
