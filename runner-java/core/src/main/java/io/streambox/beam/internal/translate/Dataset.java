package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.EventTime;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.windowing.WindowFn;

/**
 * A PCollection of the pipeline, or one that translation adds.
 *
 * @param windowFn the strategy's, as a Java object
 */
record Dataset(
    String id,
    String name,
    String coderId,
    String strategyId,
    RunnerApi.WindowingStrategy strategy,
    WindowFn<?, ?> windowFn,
    boolean bounded) {
  Dataset withoutEmptyPanes() {
    RunnerApi.WindowingStrategy quiet =
        strategy.toBuilder()
            .setOnTimeBehavior(RunnerApi.OnTimeBehavior.Enum.FIRE_IF_NONEMPTY)
            .setClosingBehavior(RunnerApi.ClosingBehavior.Enum.EMIT_IF_NONEMPTY)
            .build();
    return new Dataset(id, name, coderId, strategyId, quiet, windowFn, bounded);
  }

  long allowedLateness() {
    return Math.min(strategy.getAllowedLateness(), EventTime.FOREVER);
  }

  boolean windowsMerge() {
    return strategy.getMergeStatus() == RunnerApi.MergeStatus.Enum.NEEDS_MERGE;
  }

  RunnerApi.PCollection toProto() {
    return RunnerApi.PCollection.newBuilder()
        .setUniqueName(id)
        .setCoderId(coderId)
        .setWindowingStrategyId(strategyId)
        .setIsBounded(
            bounded ? RunnerApi.IsBounded.Enum.BOUNDED : RunnerApi.IsBounded.Enum.UNBOUNDED)
        .build();
  }
}
