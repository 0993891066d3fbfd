package io.streambox.beam.internal.fnapi;

import java.util.Map;
import org.apache.beam.fn.harness.HandlesSplits;
import org.apache.beam.fn.harness.PTransformRunnerFactory;
import org.apache.beam.sdk.fn.data.FnDataReceiver;
import org.apache.beam.sdk.values.WindowedValue;
import org.jspecify.annotations.Nullable;

/**
 * A transform for Java's SDK harness that forwards elements and split requests to a splittable
 * DoFn, but never reports the current element as complete.
 *
 * <p>The harness does not ask a tracker to split once the tracker reports no work remaining. A
 * tracker of a growing range reports just that whenever it has caught up with its estimate, or has
 * no estimate. Its DoFn could then never be checkpointed, and the watermark would never move.
 *
 * <p>A harness finds this class as a service, so it can be used only where the runner's jar is
 * known to be on the harness's class path.
 */
public final class SplitRequestForwarder implements PTransformRunnerFactory.Registrar {
  static final String URN = "streambox:transform:split_relay:v1";
  static final String INPUT = "in";
  static final String OUTPUT = "out";

  /**
   * The most progress that is reported for an element. Its gap to 1 is large enough not to be
   * rounded away when the harness adds the progress to the index of any element in a Beam bundle.
   */
  private static final double MAX_PROGRESS = 1 - 1e-6;

  @Override
  public Map<String, PTransformRunnerFactory> getPTransformRunnerFactories() {
    return Map.of(URN, SplitRequestForwarder::addTo);
  }

  private static void addTo(PTransformRunnerFactory.Context context) {
    FnDataReceiver<WindowedValue<Object>> next =
        context.getPCollectionConsumer(context.getPTransform().getOutputsOrThrow(OUTPUT));
    context.addPCollectionConsumer(
        context.getPTransform().getInputsOrThrow(INPUT), new Forwarder(next, (HandlesSplits) next));
  }

  /** The harness requests splits on a different thread from the one that sends elements. */
  private record Forwarder(FnDataReceiver<WindowedValue<Object>> elements, HandlesSplits splits)
      implements FnDataReceiver<WindowedValue<Object>>, HandlesSplits {
    @Override
    public void accept(WindowedValue<Object> element) throws Exception {
      elements.accept(element);
    }

    @Override
    public @Nullable SplitResult trySplit(double fractionOfRemainder) {
      return splits.trySplit(fractionOfRemainder);
    }

    @Override
    public double getProgress() {
      return Math.min(splits.getProgress(), MAX_PROGRESS);
    }
  }
}
