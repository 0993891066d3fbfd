package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.options.JobSettings;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.Environments;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/** What the translators of one pipeline share. */
final class Translation {
  final Components components;
  final Coders coders;
  final JobSettings settings;
  final JobGraph graph;
  final Views views = new Views(this);
  final FileWrites fileWrites = new FileWrites(this);
  final RowPlans rowPlans = new RowPlans(this);

  /** Whether a TestStream moves processing time. */
  final boolean hasTestStreamClock;

  private final String defaultEnvironment;
  private final Set<String> unsupported = new LinkedHashSet<>();

  Translation(RunnerApi.Components pipeline, String defaultEnvironment, JobSettings settings) {
    boolean runsJava =
        pipeline.getEnvironmentsMap().values().stream().anyMatch(Translation::isThisJvm)
            || JavaCode.isIn(pipeline);
    this.components = new Components(pipeline, runsJava);
    this.coders = components.coders;
    this.settings = settings;
    this.defaultEnvironment = defaultEnvironment;
    Collection<RunnerApi.PTransform> transforms = pipeline.getTransformsMap().values();
    this.graph =
        new JobGraph(
            components,
            transforms.stream().anyMatch(transform -> needsHarness(transform.getEnvironmentId())));
    this.hasTestStreamClock =
        transforms.stream()
            .anyMatch(
                transform ->
                    transform
                        .getSpec()
                        .getUrn()
                        .equals(PTransformTranslation.TEST_STREAM_TRANSFORM_URN));
  }

  /** Whether a transform that has been translated makes it. */
  boolean produces(String dataset) {
    return graph.produces(dataset) || rowPlans.has(dataset);
  }

  /** The id of the environment for code that names this one, which may be none. */
  String environment(String named) {
    return named.isEmpty() ? defaultEnvironment : named;
  }

  /** A composite that names none is in that of its parts. */
  String environmentOf(RunnerApi.PTransform transform) {
    String named = transform.getEnvironmentId();
    return environment(
        named.isEmpty() ? components.lastLeafOf(transform).getEnvironmentId() : named);
  }

  private static boolean isThisJvm(RunnerApi.Environment environment) {
    return environment.getUrn().equals(Environments.ENVIRONMENT_EMBEDDED);
  }

  boolean needsHarness(String environment) {
    return settings.forcesFnApi() || !isThisJvm(components.environment(environment(environment)));
  }

  /** Whether Java could not turn the elements of the one into those of the other. */
  boolean needsRecoding(String fromCoder, String toCoder) {
    return (coders.isForeign(fromCoder) || coders.isForeign(toCoder))
        && !coders.encodeAlike(fromCoder, toCoder);
  }

  /** Passes elements on through a harness, which knows both of their coders. */
  void recode(String name, Dataset from, Dataset to) {
    String environment =
        Stream.concat(components.environmentsAround(to), components.environmentsAround(from))
            .filter(this::needsHarness)
            .findFirst()
            .orElse(environment(to.strategy().getEnvironmentId()));
    graph.addPortable(
        inHarness(name, "changes the coder"),
        Code.Portable.of(
            PTransformTranslation.FLATTEN_TRANSFORM_URN,
            ByteString.EMPTY,
            environment,
            from,
            to,
            ""),
        from);
  }

  /** Makes {@code rows} start a stage, as {@code output}. */
  void addReader(String name, int node, Rows rows, Dataset output) {
    String coder = rows.elementCoder(coders);
    boolean recodes = needsRecoding(coder, output.coderId());
    Dataset read = recodes ? components.derive(output, coder) : output;
    graph.addReader(JobPlan.StageKey.of(node), rows, read);
    if (recodes) {
      recode(name, read, output);
    }
  }

  Placement inHarness(String step, String detail) {
    String reason = settings.forcesFnApi() ? "--streamboxStages=fnapi" : "not this JVM's code";
    return new Placement(
        step, Placement.Where.FNAPI, detail.isEmpty() ? reason : detail + "; " + reason);
  }

  /** Notes a feature that the runner lacks. Translation goes on, to find the others. */
  void refuse(RunnerApi.PTransform transform, String feature) {
    unsupported.add(transform.getUniqueName() + ": " + feature);
  }

  JobPlan finish() {
    if (!unsupported.isEmpty()) {
      throw new UnsupportedOperationException(
          "StreamBoxRunner cannot run this pipeline, because it does not support:\n  - "
              + String.join("\n  - ", unsupported));
    }
    return new Fusion(graph, components, settings).fuse(fileWrites.temporaryFolders());
  }
}
