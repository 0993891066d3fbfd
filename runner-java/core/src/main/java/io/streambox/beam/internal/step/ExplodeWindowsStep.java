package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.WindowGrid;
import java.util.List;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.jspecify.annotations.Nullable;

/** A {@link ClassCopy} template: passes an element on once for each of its windows, by name. */
final class ExplodeWindowsStep implements Receiver {
  private final Receiver next;

  // The windows of the last slice seen, since neighbours are usually in the same one.
  private Metadata source = Metadata.INITIAL;
  private long sliceStart;
  private long sliceEnd;
  private Metadata[] windows = new Metadata[0];

  ExplodeWindowsStep(Receiver next) {
    this.next = next;
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
    WindowGrid grid = metadata.grid();
    if (grid == null) {
      next.accept(value, timestamp, metadata);
      return;
    }
    if (metadata != source || timestamp < sliceStart || timestamp >= sliceEnd) {
      assign(grid, timestamp, metadata);
    }
    for (Metadata window : windows) {
      next.accept(value, timestamp, window);
    }
  }

  private void assign(WindowGrid grid, long timestamp, Metadata metadata) {
    source = metadata;
    sliceStart = grid.sliceStart(timestamp);
    sliceEnd = grid.sliceEnd(timestamp);
    List<IntervalWindow> assigned = grid.windowsOf(timestamp);
    windows = new Metadata[assigned.size()];
    for (int i = 0; i < windows.length; i++) {
      windows[i] = metadata.in(assigned.get(i));
    }
  }
}
