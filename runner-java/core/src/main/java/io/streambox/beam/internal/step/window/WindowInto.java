package io.streambox.beam.internal.step.window;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.step.ClassCopy;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepContext;
import io.streambox.beam.internal.step.StepFactory;
import java.util.Collection;
import java.util.List;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Makes the step for {@code Window.into}. Where the windows follow from the timestamp, the step
 * only replaces an element's metadata and does not call the WindowFn.
 */
public final class WindowInto implements StepFactory {
  private final byte[] serializedFn;
  private final @Nullable WindowAssigner assigner;
  private final boolean global;
  private final boolean isRegular;
  private final ClassCopy<Receiver> relabel = ClassCopy.ofReceiver(RelabelWindowsStep.class);

  /**
   * If {@code isRegular} is set, the assigner's plain arithmetic is used even for the timestamps
   * where Java's WindowFn departs from it. Python's WindowFns behave that way.
   */
  public WindowInto(WindowFn<?, ?> windowFn, boolean isRegular) {
    this.isRegular = isRegular;
    serializedFn = JavaSerialization.toBytes(windowFn);
    assigner = WindowAssigner.of(windowFn);
    global = windowFn.getClass() == GlobalWindows.class;
  }

  /**
   * Whether the elements leave this step without window objects, so that the engine works out their
   * windows from their timestamps.
   */
  public boolean isDeferred() {
    return assigner != null;
  }

  @Override
  @SuppressWarnings("unchecked")
  public Receiver create(StepContext context, List<Receiver> outputs) {
    Object windowFn = JavaSerialization.fromBytes(serializedFn, "WindowFn");
    Receiver general =
        isRegular && assigner != null
            ? new FollowAssigner(assigner, outputs.get(0))
            : new CallWindowFn(context, (WindowFn<@Nullable Object, ?>) windowFn, outputs.get(0));
    return assigner != null || global
        ? relabel.newInstance(assigner, outputs.get(0), general)
        : general;
  }

  private record FollowAssigner(WindowAssigner assigner, Receiver next) implements Receiver {
    @Override
    public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
      for (int copies = metadata.windowsAt(timestamp).size(); copies > 0; copies--) {
        for (IntervalWindow window : assigner.windowsOf(timestamp)) {
          // Python cannot represent a time outside Beam's bounds.
          Instant start = Instant.ofEpochMilli(Math.max(window.start().getMillis(), EventTime.MIN));
          Instant end = Instant.ofEpochMilli(Math.min(window.end().getMillis(), EventTime.MAX));
          next.accept(value, timestamp, metadata.in(new IntervalWindow(start, end)));
        }
      }
    }
  }

  private record CallWindowFn(
      StepContext context, WindowFn<@Nullable Object, ?> windowFn, Receiver next)
      implements Receiver {

    @Override
    public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
      try {
        for (BoundedWindow current : metadata.windowsAt(timestamp)) {
          context.enter();
          for (BoundedWindow window :
              assign(windowFn, value, Instant.ofEpochMilli(timestamp), current)) {
            next.accept(value, timestamp, metadata.in(window));
          }
        }
      } catch (Throwable e) {
        throw context.fail(e);
      }
    }
  }

  private static <W extends BoundedWindow> Collection<W> assign(
      WindowFn<@Nullable Object, W> windowFn,
      @Nullable Object element,
      Instant timestamp,
      BoundedWindow window)
      throws Exception {
    return windowFn.assignWindows(
        windowFn.new AssignContext() {
          @Override
          public @Nullable Object element() {
            return element;
          }

          @Override
          public Instant timestamp() {
            return timestamp;
          }

          @Override
          public BoundedWindow window() {
            return window;
          }
        });
  }
}
