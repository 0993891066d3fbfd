package io.streambox.beam.internal.step.window;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.step.Receiver;
import org.jspecify.annotations.Nullable;

/**
 * Passes an element on once for each of its windows, with that window as an object in its metadata.
 *
 * <p>This class is a template for {@link ClassCopy}: each use of it in a job gets its own copy of
 * the class, which the JIT profiles separately.
 */
final class ExplodeWindowsStep implements Receiver {
  private final Receiver next;

  // The windows of two slices are cached. Consecutive elements are usually in one slice, or out of
  // order on both sides of its boundary.
  private SliceWindows latest = SliceWindows.NONE;
  private SliceWindows earlier = SliceWindows.NONE;

  ExplodeWindowsStep(Receiver next) {
    this.next = next;
  }

  @Override
  public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
    WindowAssigner assigner = metadata.assigner();
    if (assigner == null) {
      next.accept(value, timestamp, metadata);
      return;
    }
    if (!latest.contains(timestamp, metadata)) {
      SliceWindows found =
          earlier.contains(timestamp, metadata)
              ? earlier
              : SliceWindows.around(timestamp, assigner, metadata);
      earlier = latest;
      latest = found;
    }
    for (Metadata window : latest.windows) {
      next.accept(value, timestamp, window);
    }
  }

  @Override
  public boolean mayChangeInput() {
    return next.mayChangeInput();
  }
}
