package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.SpanCodec;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.engine.EncodedWindow;
import io.streambox.beam.internal.engine.Task;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.runners.core.InMemoryMultimapSideInputView;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.transforms.Materializations;
import org.apache.beam.sdk.transforms.ViewFn;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.WindowMappingFn;
import org.apache.beam.sdk.util.construction.PCollectionViewTranslation;
import org.apache.beam.sdk.values.KV;
import org.jspecify.annotations.Nullable;

/** One side input of one stage. Each window is decoded once, for all threads. Thread-safe. */
public final class SideInput {
  /**
   * When the view's windows can be read, and for how long. See proto/plan.proto.
   *
   * @param closingDelay how long after its end a window of the view is complete
   */
  public record Timing(long closingDelay, long retention) {}

  final String tag;
  final Timing timing;

  private final int index;
  private final RunnerApi.SideInput proto;
  private final Coder<?> elementCoder;
  private final Codec codec;
  private final SpanCodec windows;
  private final Map<BoundedWindow, Object> materializations = new ConcurrentHashMap<>();

  /** {@code index} is its place among the stage's side inputs in the plan. */
  public SideInput(
      int index,
      String tag,
      RunnerApi.SideInput proto,
      Coder<?> elementCoder,
      SpanCodec windows,
      Timing timing) {
    this.index = index;
    this.tag = tag;
    this.proto = proto;
    this.elementCoder = elementCoder;
    this.codec = Codecs.forValue(elementCoder);
    this.windows = windows;
    this.timing = timing;
  }

  @SuppressWarnings("unchecked")
  ViewFn<Object, ?> newViewFn() throws IOException {
    return (ViewFn<Object, ?>) PCollectionViewTranslation.viewFnFromProto(proto.getViewFn());
  }

  WindowMappingFn<?> newWindowMappingFn() throws IOException {
    return PCollectionViewTranslation.windowMappingFnFromProto(proto.getWindowMappingFn());
  }

  boolean isReadable(BoundedWindow window, Task task) {
    long closes = window.maxTimestamp().getMillis() + timing.closingDelay();
    return task.sideInputWatermarks().get(index) > Math.min(closes, EventTime.END_OF_GLOBAL_WINDOW);
  }

  /** Whether the engine may already have let the window go. */
  boolean isExpired(BoundedWindow window, Task task) {
    return window.maxTimestamp().getMillis() + timing.retention() < task.epoch();
  }

  void forgetExpiredWindows(Task task) {
    if (timing.retention() < EventTime.FOREVER) {
      materializations.keySet().removeIf(window -> isExpired(window, task));
    }
  }

  /** What the view's ViewFn takes. */
  Object materialization(BoundedWindow window, StageContext stage) {
    return materializations.computeIfAbsent(window, absent -> materialize(read(absent, stage)));
  }

  private List<@Nullable Object> read(BoundedWindow window, StageContext stage) {
    EncodedWindow encoded;
    try {
      encoded = windows.encodeWindow(window);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<@Nullable Object> values = new ArrayList<>();
    new EncodedValues(
            codec, cursor -> stage.engine().readSideInput(stage.task(), index, encoded, cursor))
        .forEach(values::add);
    return Collections.unmodifiableList(values);
  }

  @SuppressWarnings("unchecked")
  private Object materialize(List<?> values) {
    if (proto.getAccessPattern().getUrn().equals(Materializations.MULTIMAP_MATERIALIZATION_URN)) {
      return InMemoryMultimapSideInputView.fromIterable(
          ((KvCoder<Object, ?>) elementCoder).getKeyCoder(), (List<KV<Object, Object>>) values);
    }
    return (Materializations.IterableView<Object>) () -> (List<Object>) values;
  }
}
