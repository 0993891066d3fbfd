package io.streambox.beam.internal.translate;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.sdk.util.construction.ParDoTranslation;
import org.apache.beam.sdk.util.construction.WindowingStrategyTranslation;

/** Looks things up in the pipeline's proto, turns them back into Java objects, and adds more. */
final class Components {
  private static final String GLOBAL_STRATEGY = "streambox/global";

  final Coders coders;
  private final RunnerApi.Components proto;
  private final Map<String, RunnerApi.WindowingStrategy> strategies = new HashMap<>();
  private final Map<String, WindowFn<?, ?>> windowFns = new HashMap<>();
  private final Map<String, Dataset> added = new HashMap<>();
  private final RunnerApi.WindowingStrategy globalStrategy;

  Components(RunnerApi.Components proto, boolean runsJava) {
    this.proto = proto;
    this.coders = new Coders(proto, runsJava);
    proto
        .getWindowingStrategiesMap()
        .forEach((id, strategy) -> strategies.put(id, withKnownWindows(strategy)));
    this.globalStrategy =
        RunnerApi.WindowingStrategy.newBuilder()
            .setWindowFn(
                RunnerApi.FunctionSpec.newBuilder()
                    .setUrn(WindowingStrategyTranslation.GLOBAL_WINDOWS_URN))
            .setWindowCoderId(coders.globalWindow())
            .setMergeStatus(RunnerApi.MergeStatus.Enum.NON_MERGING)
            .setTrigger(
                RunnerApi.Trigger.newBuilder()
                    .setDefault(RunnerApi.Trigger.Default.getDefaultInstance()))
            .setAccumulationMode(RunnerApi.AccumulationMode.Enum.DISCARDING)
            .setOutputTime(RunnerApi.OutputTime.Enum.END_OF_WINDOW)
            .setClosingBehavior(RunnerApi.ClosingBehavior.Enum.EMIT_IF_NONEMPTY)
            .setOnTimeBehavior(RunnerApi.OnTimeBehavior.Enum.FIRE_ALWAYS)
            .build();
  }

  /** Java cannot tell when a foreign window ends, so a harness must say wherever it names one. */
  private RunnerApi.WindowingStrategy withKnownWindows(RunnerApi.WindowingStrategy strategy) {
    String coder = strategy.getWindowCoderId();
    return coders.isForeign(coder)
        ? strategy.toBuilder().setWindowCoderId(coders.wireWindow(coder)).build()
        : strategy;
  }

  RunnerApi.PTransform transform(String id) {
    return proto.getTransformsOrThrow(id);
  }

  RunnerApi.PTransform lastLeafOf(RunnerApi.PTransform transform) {
    int parts = transform.getSubtransformsCount();
    return parts == 0 ? transform : lastLeafOf(transform(transform.getSubtransforms(parts - 1)));
  }

  boolean hasEnvironmentWith(String capabilityPrefix) {
    return proto.getEnvironmentsMap().values().stream()
        .flatMap(environment -> environment.getCapabilitiesList().stream())
        .anyMatch(capability -> capability.startsWith(capabilityPrefix));
  }

  boolean isBounded() {
    return proto.getPcollectionsMap().values().stream()
        .noneMatch(collection -> collection.getIsBounded() == RunnerApi.IsBounded.Enum.UNBOUNDED);
  }

  RunnerApi.Environment environment(String id) {
    return proto.getEnvironmentsOrThrow(id);
  }

  Dataset dataset(String id) {
    Dataset known = added.get(id);
    if (known != null) {
      return known;
    }
    RunnerApi.PCollection collection = proto.getPcollectionsOrThrow(id);
    String strategy = collection.getWindowingStrategyId();
    RunnerApi.WindowingStrategy windowing =
        Objects.requireNonNull(
            strategies.get(strategy), () -> "The pipeline has no windowing strategy " + strategy);
    return new Dataset(
        id,
        collection.getUniqueName(),
        collection.getCoderId(),
        strategy,
        windowing,
        windowFns.computeIfAbsent(strategy, absent -> ForeignWindowFn.orJava(windowing, coders)),
        collection.getIsBounded() != RunnerApi.IsBounded.Enum.UNBOUNDED);
  }

  /** A new dataset that is windowed as {@code like} is. */
  Dataset derive(Dataset like, String coderId) {
    return add(
        new Dataset(
            newId(),
            like.name(),
            coderId,
            like.strategyId(),
            like.strategy(),
            like.windowFn(),
            like.bounded()));
  }

  Dataset inGlobalWindow(String name, String coderId) {
    return add(
        new Dataset(
            newId(), name, coderId, GLOBAL_STRATEGY, globalStrategy, new GlobalWindows(), true));
  }

  private String newId() {
    return "streambox/collection" + added.size();
  }

  private Dataset add(Dataset dataset) {
    added.put(dataset.id(), dataset);
    return dataset;
  }

  /** The environments of the transforms that make or read it. */
  Stream<String> environmentsAround(Dataset data) {
    return proto.getTransformsMap().values().stream()
        .filter(transform -> transform.getSubtransformsCount() == 0)
        .filter(
            transform ->
                transform.getInputsMap().containsValue(data.id())
                    || transform.getOutputsMap().containsValue(data.id()))
        .map(RunnerApi.PTransform::getEnvironmentId)
        .filter(id -> !id.isEmpty())
        .sorted();
  }

  /** The primitive that makes one of the pipeline's own collections. */
  RunnerApi.PTransform producerOf(Dataset data) {
    return proto.getTransformsMap().values().stream()
        .filter(transform -> transform.getSubtransformsCount() == 0)
        .filter(transform -> transform.getOutputsMap().containsValue(data.id()))
        .filter(transform -> !transform.getInputsMap().containsValue(data.id()))
        .findFirst()
        .orElseThrow();
  }

  /** Composites too. */
  Stream<RunnerApi.PTransform> readersOf(Dataset data) {
    return proto.getTransformsMap().values().stream()
        .filter(reader -> reader.getInputsMap().containsValue(data.id()));
  }

  boolean isAMainInput(Dataset data) throws IOException {
    for (RunnerApi.PTransform reader :
        readersOf(data).filter(any -> any.getSubtransformsCount() == 0).toList()) {
      boolean isParDo =
          reader.getSpec().getUrn().equals(PTransformTranslation.PAR_DO_TRANSFORM_URN);
      if (isParDo
          ? reader.getInputsOrThrow(ParDoTranslation.getMainInputName(reader)).equals(data.id())
          : !PipelineTranslator.returnsItsInputs(reader)) {
        return true;
      }
    }
    return false;
  }

  Dataset onlyInput(RunnerApi.PTransform transform) {
    return dataset(only(transform.getInputsMap()));
  }

  Dataset onlyOutput(RunnerApi.PTransform transform) {
    return dataset(only(transform.getOutputsMap()));
  }

  private static String only(Map<String, String> collections) {
    if (collections.size() != 1) {
      throw new IllegalArgumentException("Expected one PCollection, but found " + collections);
    }
    return collections.values().iterator().next();
  }

  /** What every stage's descriptor starts from. It has the coders that have been added so far. */
  BeamFnApi.ProcessBundleDescriptor.Builder newDescriptor() {
    return BeamFnApi.ProcessBundleDescriptor.newBuilder()
        .putAllCoders(coders.protos())
        .putAllWindowingStrategies(strategies)
        .putWindowingStrategies(GLOBAL_STRATEGY, globalStrategy)
        .putAllEnvironments(proto.getEnvironmentsMap());
  }
}
