package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.Metadata;
import org.apache.beam.sdk.transforms.splittabledofn.RestrictionTracker;
import org.apache.beam.sdk.transforms.splittabledofn.WatermarkEstimator;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What any method of a splittable DoFn is given for one element. It fills in as they are called.
 */
class RestrictionCall extends ElementArguments {
  @Nullable Object restriction;
  @Nullable Object estimatorState;
  @Nullable RestrictionTracker<?, ?> tracker;
  @Nullable WatermarkEstimator<?> estimator;

  RestrictionCall(
      DoFnInstance instance, @Nullable Object element, long timestamp, Metadata metadata) {
    super(instance, element, timestamp, metadata);
  }

  @Override
  public void output(Object value) {
    instance.outputs.send(DoFnOutputs.MAIN, value, timestamp, metadata);
  }

  @Override
  public void outputWithTimestamp(Object value, Instant to) {
    instance.outputs.send(
        DoFnOutputs.MAIN, value, instance.outputs.timestamps.check(timestamp, to), metadata);
  }

  @Override
  public @Nullable Object restriction() {
    return restriction;
  }

  @Override
  public @Nullable Object watermarkEstimatorState() {
    return estimatorState;
  }

  @Override
  public RestrictionTracker<?, ?> restrictionTracker() {
    return tracker != null ? tracker : instance.invoker.invokeNewTracker(this);
  }

  @Override
  public WatermarkEstimator<?> watermarkEstimator() {
    return estimator != null ? estimator : instance.invoker.invokeNewWatermarkEstimator(this);
  }
}
