package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.logical.ForeignWindowFn;
import io.streambox.beam.internal.logical.PanePolicy;
import io.streambox.beam.internal.logical.SdkFunction;
import io.streambox.beam.internal.logical.WindowSpec;
import io.streambox.beam.internal.proto.TriggeredGrouping;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.sdk.util.construction.WindowingStrategyTranslation;

/** Converts a pipeline's windowing strategies into {@link WindowSpec}s, and back for a harness. */
final class StrategyTable {
  private final Map<String, RunnerApi.WindowingStrategy> protos;
  private final CoderTable coders;
  private final Map<String, WindowSpec> specs = new HashMap<>();

  StrategyTable(RunnerApi.Components components, CoderTable coders) {
    this.protos = components.getWindowingStrategiesMap();
    this.coders = coders;
  }

  String environmentIdOf(String id) {
    return proto(id).getEnvironmentId();
  }

  private RunnerApi.WindowingStrategy proto(String id) {
    return Objects.requireNonNull(
        protos.get(id), () -> "The pipeline has no windowing strategy " + id);
  }

  /**
   * Returns the strategy with this id. {@code environment} must be the strategy's own environment.
   */
  WindowSpec windowSpec(String id, Environment environment) {
    return specs.computeIfAbsent(id, absent -> read(id, environment));
  }

  private WindowSpec read(String id, Environment environment) {
    RunnerApi.WindowingStrategy strategy = proto(id);
    ElementType windowType = windowTypeOf(strategy);
    WindowFn<?, ?> fn = windowFn(strategy.getWindowFn(), windowType);
    SdkFunction mergeFn =
        strategy.getMergeStatus() != RunnerApi.MergeStatus.Enum.NEEDS_MERGE
            ? null
            : new SdkFunction(
                environment,
                fn.getClass().getName(),
                TransformPayload.unary(
                    PTransformTranslation.MERGE_WINDOWS_TRANSFORM_URN,
                    strategy.getWindowFn().toByteString()));
    return new WindowSpec(id, fn, windowType, mergeFn, panesOf(strategy));
  }

  /**
   * Returns the type of the strategy's windows. Java cannot tell when a foreign window ends, so
   * such a window gets its wire type, in which a harness writes the maximum timestamp before the
   * window.
   */
  private ElementType windowTypeOf(RunnerApi.WindowingStrategy strategy) {
    ElementType declared = coders.typeOf(strategy.getWindowCoderId());
    return declared.foreign() ? declared.wireWindow() : declared;
  }

  /** Returns Java's own WindowFn if it has one that means the same, and otherwise a stand-in. */
  static WindowFn<?, ?> windowFn(RunnerApi.FunctionSpec spec, ElementType windowType) {
    try {
      return WindowingStrategyTranslation.windowFnFromProto(spec);
    } catch (IllegalArgumentException unknownOrFinerThanMillis) {
      if (spec.getUrn().equals(WindowingStrategyTranslation.SERIALIZED_JAVA_WINDOWFN_URN)) {
        throw unknownOrFinerThanMillis;
      }
      return new ForeignWindowFn(windowType.windowCoder());
    }
  }

  /** Returns every strategy that an edge can have, by id, as a harness is to see it. */
  Map<String, RunnerApi.WindowingStrategy> forHarness() {
    Map<String, RunnerApi.WindowingStrategy> strategies = new HashMap<>();
    protos.forEach(
        (id, strategy) ->
            strategies.put(
                id,
                strategy.toBuilder()
                    .setWindowCoderId(coders.idOf(windowTypeOf(strategy)))
                    .build()));
    strategies.put(
        WindowSpec.GLOBAL.strategyId(),
        RunnerApi.WindowingStrategy.newBuilder()
            .setWindowFn(
                RunnerApi.FunctionSpec.newBuilder()
                    .setUrn(WindowingStrategyTranslation.GLOBAL_WINDOWS_URN))
            .setWindowCoderId(coders.idOf(ElementType.GLOBAL_WINDOW))
            .setMergeStatus(RunnerApi.MergeStatus.Enum.NON_MERGING)
            .setTrigger(
                RunnerApi.Trigger.newBuilder()
                    .setDefault(RunnerApi.Trigger.Default.getDefaultInstance()))
            .setAccumulationMode(RunnerApi.AccumulationMode.Enum.DISCARDING)
            .setOutputTime(RunnerApi.OutputTime.Enum.END_OF_WINDOW)
            .setClosingBehavior(RunnerApi.ClosingBehavior.Enum.EMIT_IF_NONEMPTY)
            .setOnTimeBehavior(RunnerApi.OnTimeBehavior.Enum.FIRE_ALWAYS)
            .build());
    return strategies;
  }

  private static PanePolicy panesOf(RunnerApi.WindowingStrategy strategy) {
    RunnerApi.Trigger trigger = strategy.getTrigger();
    RunnerApi.Trigger.AfterEndOfWindow firings = trigger.getAfterEndOfWindow();
    return new PanePolicy(
        Triggers.translate(trigger),
        /* firesOnlyOnTime= */ trigger.hasAfterEndOfWindow()
            && !firings.hasEarlyFirings()
            && !firings.hasLateFirings(),
        Math.min(strategy.getAllowedLateness(), EventTime.FOREVER),
        strategy.getAccumulationMode() == RunnerApi.AccumulationMode.Enum.ACCUMULATING,
        switch (strategy.getOutputTime()) {
          case EARLIEST_IN_PANE -> TriggeredGrouping.OutputTime.EARLIEST;
          case LATEST_IN_PANE -> TriggeredGrouping.OutputTime.LATEST;
          default -> TriggeredGrouping.OutputTime.END_OF_WINDOW;
        },
        /* emitsEmptyOnTimePane= */ strategy.getOnTimeBehavior()
            != RunnerApi.OnTimeBehavior.Enum.FIRE_IF_NONEMPTY,
        /* emitsEmptyLastPane= */ strategy.getClosingBehavior()
            == RunnerApi.ClosingBehavior.Enum.EMIT_ALWAYS);
  }
}
