package io.streambox.beam.internal.beam.pipeline;

import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import io.streambox.beam.internal.logical.DoFnSpec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Environment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.util.DoFnWithExecutionInformation;
import org.apache.beam.sdk.util.construction.Environments;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.sdk.util.construction.ParDoTranslation;
import org.jspecify.annotations.Nullable;

/**
 * Looks up the transforms, PCollections and environments of one pipeline's proto, and turns them
 * into the logical plan's types. Each Java object is deserialised only once.
 */
final class Components {
  private static final String PYTHON_SDK = "beam:version:sdk_base:apache/beam_python";

  final RunnerApi.Components proto;
  final CoderTable coders;
  final StrategyTable strategies;

  private final String defaultEnvironment;
  private final boolean forcesFnApi;

  /** The primitive transforms that make or read each PCollection, by the PCollection's id. */
  private final Map<String, List<RunnerApi.PTransform>> primitivesByCollection = new HashMap<>();

  private final IdentityHashMap<RunnerApi.PTransform, DoFnSpec.JavaDoFn> javaDoFns =
      new IdentityHashMap<>();

  Components(RunnerApi.Components proto, String defaultEnvironment, boolean forcesFnApi) {
    this.proto = proto;
    this.defaultEnvironment = defaultEnvironment;
    this.forcesFnApi = forcesFnApi;
    boolean runsJava =
        proto.getEnvironmentsMap().values().stream().anyMatch(Components::isThisJvm)
            || JavaCode.isIn(proto);
    this.coders = new CoderTable(proto, runsJava);
    this.strategies = new StrategyTable(proto, coders);
    for (RunnerApi.PTransform transform : proto.getTransformsMap().values()) {
      if (transform.getSubtransformsCount() == 0) {
        Stream.concat(
                transform.getInputsMap().values().stream(),
                transform.getOutputsMap().values().stream())
            .forEach(
                id ->
                    primitivesByCollection
                        .computeIfAbsent(id, absent -> new ArrayList<>())
                        .add(transform));
      }
    }
  }

  List<RunnerApi.PTransform> transforms(List<String> ids) {
    return ids.stream().map(proto::getTransformsOrThrow).toList();
  }

  List<RunnerApi.PTransform> partsOf(RunnerApi.PTransform composite) {
    return transforms(composite.getSubtransformsList());
  }

  /** Returns the primitives inside a transform in order, or the transform if it is one itself. */
  List<RunnerApi.PTransform> leavesOf(RunnerApi.PTransform transform) {
    return transform.getSubtransformsCount() == 0
        ? List.of(transform)
        : partsOf(transform).stream().flatMap(part -> leavesOf(part).stream()).toList();
  }

  /** Returns the ids of a transform's outputs, and then those of its primitives' outputs. */
  List<String> collectionsMadeBy(RunnerApi.PTransform transform) {
    return Stream.concat(Stream.of(transform), leavesOf(transform).stream())
        .flatMap(maker -> maker.getOutputsMap().values().stream())
        .distinct()
        .toList();
  }

  /**
   * Returns whether a transform outside the composite reads a PCollection that the composite makes
   * without declaring it as an output. A transform can leak one by keeping it in a field.
   */
  boolean hasPartReadOutside(RunnerApi.PTransform composite) {
    Set<RunnerApi.PTransform> inside = Sets.newIdentityHashSet();
    inside.addAll(leavesOf(composite));
    return collectionsMadeBy(composite).stream()
        // A part that only returns its input may have one of the composite's inputs as its output.
        .filter(id -> !composite.getInputsMap().containsValue(id))
        .filter(id -> !composite.getOutputsMap().containsValue(id))
        .flatMap(id -> primitivesByCollection.getOrDefault(id, List.of()).stream())
        .anyMatch(user -> !inside.contains(user));
  }

  RunnerApi.PTransform lastLeafOf(RunnerApi.PTransform transform) {
    return Iterables.getLast(leavesOf(transform));
  }

  /**
   * Returns whether Java's SDK built the composite. Requires that the composite ends with a ParDo.
   */
  boolean isJavaComposite(RunnerApi.PTransform composite) {
    return JavaCode.isIn(lastLeafOf(composite));
  }

  /** Returns the primitive transform that makes the PCollection. */
  RunnerApi.PTransform producerOf(Edge edge) {
    return primitivesByCollection.getOrDefault(edge.id(), List.of()).stream()
        .filter(transform -> !transform.getInputsMap().containsValue(edge.id()))
        .findFirst()
        .orElseThrow();
  }

  /** Returns the transforms that read the PCollection, composites included. */
  Stream<RunnerApi.PTransform> readersOf(Edge edge) {
    return proto.getTransformsMap().values().stream()
        .filter(reader -> reader.getInputsMap().containsValue(edge.id()));
  }

  /**
   * Returns the transform's DoFn and what is serialised with it, or null unless the transform is a
   * Java ParDo.
   */
  DoFnSpec.@Nullable JavaDoFn javaDoFnIn(RunnerApi.PTransform transform) throws IOException {
    DoFnSpec.JavaDoFn java = javaDoFns.get(transform);
    if (java == null
        && transform.getSpec().getUrn().equals(PTransformTranslation.PAR_DO_TRANSFORM_URN)
        && JavaCode.isIn(transform)) {
      DoFnWithExecutionInformation serialized =
          ParDoTranslation.doFnWithExecutionInformationFromProto(
              RunnerApi.ParDoPayload.parseFrom(transform.getSpec().getPayload()).getDoFn());
      java =
          new DoFnSpec.JavaDoFn(
              serialized.getDoFn(),
              serialized.getMainOutputTag().getId(),
              serialized.getSchemaInformation(),
              serialized.getSideInputMapping(),
              /* replacesPayload= */ false);
      javaDoFns.put(transform, java);
    }
    return java;
  }

  /** Returns the transform's DoFn object, or null unless the transform is a Java ParDo. */
  @Nullable DoFn<?, ?> doFnIn(RunnerApi.PTransform transform) throws IOException {
    DoFnSpec.JavaDoFn java = javaDoFnIn(transform);
    return java == null ? null : java.doFn();
  }

  /** Returns the environment of this id, or the default environment if the id is empty. */
  Environment environment(String id) {
    String resolved = id.isEmpty() ? defaultEnvironment : id;
    RunnerApi.Environment environment =
        proto.getEnvironmentsOrDefault(resolved, RunnerApi.Environment.getDefaultInstance());
    return new Environment(
        resolved,
        forcesFnApi || !isThisJvm(environment),
        hasCapability(environment, PYTHON_SDK),
        forcesFnApi ? Set.of() : PythonAnnotations.compiledUrns(environment));
  }

  /** Returns the transform's environment. A composite that names none has that of its parts. */
  Environment environmentOf(RunnerApi.PTransform transform) {
    String named = transform.getEnvironmentId();
    return environment(named.isEmpty() ? lastLeafOf(transform).getEnvironmentId() : named);
  }

  boolean usesHarness() {
    return proto.getTransformsMap().values().stream()
        .anyMatch(transform -> environment(transform.getEnvironmentId()).usesHarness());
  }

  boolean hasEnvironmentWith(String capabilityPrefix) {
    return proto.getEnvironmentsMap().values().stream()
        .anyMatch(environment -> hasCapability(environment, capabilityPrefix));
  }

  private static boolean hasCapability(RunnerApi.Environment environment, String prefix) {
    return environment.getCapabilitiesList().stream()
        .anyMatch(capability -> capability.startsWith(prefix));
  }

  private static boolean isThisJvm(RunnerApi.Environment environment) {
    return environment.getUrn().equals(Environments.ENVIRONMENT_EMBEDDED);
  }

  boolean isBounded() {
    return proto.getPcollectionsMap().values().stream().allMatch(Components::isBounded);
  }

  private static boolean isBounded(RunnerApi.PCollection collection) {
    return collection.getIsBounded() != RunnerApi.IsBounded.Enum.UNBOUNDED;
  }

  /** Returns the edge for one of the pipeline's PCollections. */
  Edge edge(String id) {
    RunnerApi.PCollection collection = proto.getPcollectionsOrThrow(id);
    String strategy = collection.getWindowingStrategyId();
    Environment windowsEnvironment = environment(strategies.environmentIdOf(strategy));
    // A harness that makes or reads the elements is sure to know their coder.
    Environment coderEnvironment =
        primitivesByCollection.getOrDefault(id, List.of()).stream()
            .map(RunnerApi.PTransform::getEnvironmentId)
            .filter(named -> !named.isEmpty())
            .sorted()
            .map(this::environment)
            .filter(Environment::usesHarness)
            .findFirst()
            .orElse(windowsEnvironment);
    return new Edge(
        id,
        collection.getUniqueName(),
        coders.typeOf(collection.getCoderId()),
        strategies.windowSpec(strategy, windowsEnvironment),
        isBounded(collection),
        coderEnvironment);
  }

  List<Edge> edges(Map<String, String> idsByTag) {
    return idsByTag.values().stream().map(this::edge).toList();
  }

  Edge onlyInput(RunnerApi.PTransform transform) {
    return only(transform.getInputsMap());
  }

  Edge onlyOutput(RunnerApi.PTransform transform) {
    return only(transform.getOutputsMap());
  }

  private Edge only(Map<String, String> idsByTag) {
    if (idsByTag.size() != 1) {
      throw new IllegalArgumentException("Expected one PCollection, but found " + idsByTag);
    }
    return edge(Iterables.getOnlyElement(idsByTag.values()));
  }
}
