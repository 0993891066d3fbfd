package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.fnapi.StageDescription;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.step.sideinput.SideInput;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.sdk.values.WindowedValues;
import org.jspecify.annotations.Nullable;

/** Builds the description of one stage for an SDK harness. Steps are added in dependency order. */
public final class HarnessStageBuilder {
  /**
   * Where elements cross between the engine and the harness.
   *
   * @param edge the edge that the elements belong to in the stage
   * @param rows the edge whose type the engine's rows have. If {@code grouped} is set, that is the
   *     type of the KVs before they were grouped.
   * @param grouped whether each element is a key with all of its values
   * @param wireFormat the index of the rows' wire format in the engine's plan
   * @param enginePort the engine's port to which an output is emitted
   */
  public record Port(Edge edge, Edge rows, boolean grouped, int wireFormat, int enginePort) {}

  private final Components components;
  private final int rootId;
  private final String name;
  private final Environment environment;
  private final Map<String, RunnerApi.PTransform> transforms = new HashMap<>();
  private final Map<String, RunnerApi.PCollection> collections = new HashMap<>();
  private final Map<String, StageDescription.Port> outputs = new HashMap<>();
  private final Map<String, StageDescription.Step> steps = new HashMap<>();
  private @Nullable HarnessTransform firstTransform;

  /** {@code rootId} is the step id of the stage's input, which no other stage has. */
  HarnessStageBuilder(Components components, int rootId, String name, Environment environment) {
    this.components = components;
    this.rootId = rootId;
    this.name = name;
    this.environment = environment;
  }

  public void addTransform(
      int stepId, String stepName, HarnessTransform transform, Edge input, List<Edge> outputEdges) {
    RunnerApi.PTransform.Builder proto =
        transform.proto.toBuilder()
            .setUniqueName(stepName)
            .setEnvironmentId(environment.id())
            .putInputs(transform.inputTag, declare(input))
            .clearOutputs();
    for (int i = 0; i < outputEdges.size(); i++) {
      proto.putOutputs(transform.outputTags.get(i), declare(outputEdges.get(i)));
    }
    if (transform.isCompiled()) {
      PythonAnnotations.markCompiled(proto);
    }
    transform.sideInputs.forEach(this::declare);
    // `keyed` describes a stateful ParDo's state and timers. It has already given the ParDo an id,
    // and the harness must use the same one.
    String id = transform.keyed == null ? transformId(stepId) : transform.keyed.transformId();
    transforms.put(id, proto.build());
    steps.put(id, new StageDescription.Step(stepId, stepName, transform.userClass));
    if (firstTransform == null) {
      firstTransform = transform;
    }
  }

  /**
   * Adds a Flatten. {@code inputs} has only those of the Flatten's inputs that are made in this
   * stage.
   */
  public void addFlatten(int stepId, String stepName, List<Edge> inputs, Edge output) {
    RunnerApi.PTransform.Builder flatten =
        RunnerApi.PTransform.newBuilder()
            .setUniqueName(stepName)
            .setSpec(
                RunnerApi.FunctionSpec.newBuilder()
                    .setUrn(PTransformTranslation.FLATTEN_TRANSFORM_URN))
            .putOutputs("out", declare(output));
    inputs.forEach(input -> flatten.putInputs("in" + flatten.getInputsCount(), declare(input)));
    if (environment.compilesStages()) {
      PythonAnnotations.markCompiled(flatten);
    }
    transforms.put(transformId(stepId), flatten.build());
  }

  public void addOutput(int stepId, Port port) {
    outputs.put(transformId(stepId), describe(port));
  }

  /** Returns the stage's description. {@code sideInputs} are those of all its transforms. */
  public StageDescription build(Port input, List<SideInput> sideInputs) {
    HarnessTransform first =
        Objects.requireNonNull(
            firstTransform, "A stage is in a harness only for the sake of some transform");
    StageDescription.Port inputPort = describe(input);
    // The coders are put in last, since describing anything else may add more of them.
    BeamFnApi.ProcessBundleDescriptor descriptor =
        BeamFnApi.ProcessBundleDescriptor.newBuilder()
            .setId("streambox/stage" + rootId)
            .putAllTransforms(transforms)
            .putAllPcollections(collections)
            .putAllWindowingStrategies(components.strategies.forHarness())
            .putAllEnvironments(components.proto.getEnvironmentsMap())
            .putAllCoders(components.coders.protos())
            .build();
    return new StageDescription(
        name,
        components.proto.getEnvironmentsOrThrow(environment.id()),
        descriptor,
        inputPort,
        outputs,
        steps,
        sideInputs,
        first.keyed,
        first.splittable,
        /* merger= */ null);
  }

  private static String transformId(int stepId) {
    return "streambox/step" + stepId;
  }

  private StageDescription.Port describe(Port port) {
    CoderTable coders = components.coders;
    ElementType rows = port.rows().type().wire();
    String element = port.grouped() ? coders.stateBackedGroups(rows) : coders.idOf(rows);
    return new StageDescription.Port(
        declare(port.edge()),
        coders.windowedValue(element, port.rows().windowing().windowType().wireWindow()),
        port.wireFormat(),
        port.enginePort());
  }

  /** Adds the edge to the stage's PCollections, and returns its id. */
  private String declare(Edge edge) {
    String coderId = components.coders.idOf(edge.type());
    // Java's harness strips a windowed-value coder even if the elements are themselves windowed
    // values, so such a coder is given one more layer to strip.
    if (edge.type().coder() instanceof WindowedValues.WindowedValueCoder) {
      coderId = components.coders.windowedValue(coderId, edge.windowing().windowType());
    }
    collections.put(
        edge.id(),
        RunnerApi.PCollection.newBuilder()
            .setUniqueName(edge.id())
            .setCoderId(coderId)
            .setWindowingStrategyId(edge.windowing().strategyId())
            .setIsBounded(
                edge.bounded()
                    ? RunnerApi.IsBounded.Enum.BOUNDED
                    : RunnerApi.IsBounded.Enum.UNBOUNDED)
            .build());
    return edge.id();
  }
}
