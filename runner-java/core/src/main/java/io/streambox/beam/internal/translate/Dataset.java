package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.SpanCodec;
import io.streambox.beam.internal.bundle.WindowGrid;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.step.RowFormat;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.transforms.windowing.WindowFn;

/**
 * A PCollection of the pipeline.
 *
 * @param strategy as the proto has it
 * @param windowFn the same strategy's, as a Java object
 */
record Dataset(
    String id,
    String name,
    String coderId,
    Coder<?> coder,
    RunnerApi.WindowingStrategy strategy,
    WindowFn<?, ?> windowFn,
    boolean bounded) {

  /** For an edge on which rows may be left windowed by timestamp. */
  SpanCodec spans() {
    return new SpanCodec(windowFn.windowCoder(), WindowGrid.of(windowFn));
  }

  /** For an edge on which every row names its window. */
  SpanCodec namedSpans() {
    return new SpanCodec(windowFn.windowCoder(), null);
  }

  /** Each element whole, as a row's value. */
  RowFormat elementRows() {
    return new RowFormat(null, Codecs.forValue(coder), spans());
  }

  KvCoder<?, ?> kvCoder() {
    return (KvCoder<?, ?>) coder;
  }
}
