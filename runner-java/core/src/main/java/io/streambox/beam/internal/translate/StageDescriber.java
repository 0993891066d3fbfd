package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.fnapi.StageDescription;
import io.streambox.beam.internal.proto.Plan;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.sdk.values.WindowedValues;

/** Describes one stage for an SDK harness, and adds its wire formats to the plan. */
final class StageDescriber {
  private final Components components;
  private final Plan.Builder plan;
  private final Map<String, RunnerApi.PTransform> transforms = new HashMap<>();
  private final Map<String, StageDescription.Port> outputs = new HashMap<>();
  private final Map<String, StageDescription.Step> described = new HashMap<>();

  StageDescriber(Components components, Plan.Builder plan) {
    this.components = components;
    this.plan = plan;
  }

  StageDescription describe(
      JobGraph.Root root, Collection<JobGraph.Step> steps, String environment) {
    StageDescription.Port input =
        port(root.output(), Objects.requireNonNull(root.rows()), JobGraph.NO_TARGET);
    Set<String> produced = new HashSet<>(Set.of(root.output().id()));
    Code.Portable first = null;
    for (JobGraph.Step step : steps) {
      String id = "streambox/step" + step.id();
      if (step.code() instanceof Code.Write write) {
        outputs.put(id, port(write.rows().data(), write.rows(), write.port()));
      } else if (step.code() instanceof Code.Portable portable) {
        id = portable.keyed() == null ? id : portable.keyed().transformId();
        first = first == null ? portable : first;
        transforms.put(
            id, portable.transform().toBuilder().setUniqueName(step.placement().step()).build());
        described.put(
            id,
            new StageDescription.Step(step.id(), step.placement().step(), portable.userClass()));
      } else {
        transforms.put(id, flatten(step, produced));
      }
      produced.addAll(step.outputs());
    }
    transforms.values().forEach(transform -> produced.addAll(transform.getInputsMap().values()));
    Map<String, RunnerApi.PCollection> collections = new HashMap<>();
    produced.forEach(id -> collections.put(id, describe(components.dataset(id))));
    BeamFnApi.ProcessBundleDescriptor.Builder descriptor =
        components
            .newDescriptor()
            .setId("streambox/stage" + root.id())
            .putAllTransforms(transforms)
            .putAllPcollections(collections);
    Objects.requireNonNull(first, "A stage is in a harness only for the sake of some step");
    return new StageDescription(
        root.name(),
        components.environment(environment),
        descriptor.build(),
        input,
        outputs,
        described,
        first.sideInputs(),
        first.keyed(),
        first.splittable());
  }

  /**
   * Java's harness strips a windowed coder, even if the elements are themselves windowed values.
   */
  private RunnerApi.PCollection describe(Dataset data) {
    Coders coders = components.coders;
    if (!(coders.get(data.coderId()) instanceof WindowedValues.WindowedValueCoder)) {
      return data.toProto();
    }
    return data.toProto().toBuilder()
        .setCoderId(coders.windowed(data.coderId(), data.strategy().getWindowCoderId()))
        .build();
  }

  /** With only the inputs that are in this stage. */
  private static RunnerApi.PTransform flatten(JobGraph.Step step, Set<String> produced) {
    RunnerApi.PTransform.Builder flatten =
        RunnerApi.PTransform.newBuilder()
            .setUniqueName(step.placement().step())
            .setSpec(
                RunnerApi.FunctionSpec.newBuilder()
                    .setUrn(PTransformTranslation.FLATTEN_TRANSFORM_URN))
            .putOutputs("out", step.outputs().get(0));
    step.inputs().stream()
        .filter(produced::contains)
        .forEach(input -> flatten.putInputs("in" + flatten.getInputsCount(), input));
    return flatten.build();
  }

  private StageDescription.Port port(Dataset collection, Rows rows, int enginePort) {
    plan.addWireFormats(rows.forEngine(components.coders));
    return new StageDescription.Port(
        collection.id(),
        rows.forHarness(components.coders),
        plan.getWireFormatsCount() - 1,
        enginePort);
  }
}
