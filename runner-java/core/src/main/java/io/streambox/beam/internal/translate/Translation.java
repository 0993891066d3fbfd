package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.options.JobSettings;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Set;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** What the translators of one pipeline share. */
final class Translation {
  final Components components;
  final Coders coders;
  final JobSettings settings;
  final JobGraph graph;
  final Views views = new Views(this);

  /** Whether a TestStream moves processing time. */
  final boolean hasScriptedClock;

  private final String javaEnvironment;
  private final Set<String> unsupported = new LinkedHashSet<>();

  Translation(RunnerApi.Components pipeline, String javaEnvironment, JobSettings settings) {
    this.components = new Components(pipeline);
    this.coders = components.coders;
    this.settings = settings;
    this.javaEnvironment = javaEnvironment;
    Collection<RunnerApi.PTransform> transforms = pipeline.getTransformsMap().values();
    this.graph =
        new JobGraph(
            components,
            transforms.stream().anyMatch(transform -> needsHarness(transform.getEnvironmentId())));
    this.hasScriptedClock =
        transforms.stream()
            .anyMatch(
                transform ->
                    transform
                        .getSpec()
                        .getUrn()
                        .equals(PTransformTranslation.TEST_STREAM_TRANSFORM_URN));
    unsupported.addAll(settings.unsupported());
  }

  /** The id of the environment for code that names this one, which may be none. */
  String environment(String named) {
    return named.isEmpty() ? javaEnvironment : named;
  }

  boolean needsHarness(String environment) {
    return settings.forcesFnApi() || !environment(environment).equals(javaEnvironment);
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
    return new Fusion(graph, components, settings).fuse();
  }
}
