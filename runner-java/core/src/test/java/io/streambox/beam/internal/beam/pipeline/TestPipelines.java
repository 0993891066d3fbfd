package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.options.JobSettings;
import java.util.HashMap;
import java.util.function.Consumer;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.util.construction.Environments;
import org.apache.beam.sdk.util.construction.PipelineTranslation;

/** Makes the portable protos that the planner's tests start from. */
public final class TestPipelines {
  /** The id of the environment of this JVM's code. */
  public static final String JAVA = "java";

  private static final String OTHER_SDK = "other";

  private TestPipelines() {}

  public static JobSettings settings(String... flags) {
    return JobSettings.from(PipelineOptionsFactory.fromArgs(flags).create());
  }

  public static TranslatedPipeline read(Consumer<Pipeline> steps) {
    return TranslatedPipeline.read(toProto(steps), JAVA, settings(), StoredState.NONE);
  }

  /** A transform whose name starts with "Foreign" is put in an environment that needs a harness. */
  public static RunnerApi.Pipeline toProto(Consumer<Pipeline> steps) {
    Pipeline pipeline = Pipeline.create();
    steps.accept(pipeline);
    RunnerApi.Pipeline.Builder proto = PipelineTranslation.toProto(pipeline).toBuilder();
    RunnerApi.Components.Builder components = proto.getComponentsBuilder();
    components
        .clearEnvironments()
        .putEnvironments(JAVA, environment(Environments.ENVIRONMENT_EMBEDDED))
        .putEnvironments(OTHER_SDK, environment("beam:env:external:v1"));
    new HashMap<>(components.getTransformsMap())
        .forEach(
            (id, transform) ->
                components.putTransforms(
                    id,
                    transform.toBuilder()
                        .setEnvironmentId(
                            transform.getUniqueName().startsWith("Foreign") ? OTHER_SDK : JAVA)
                        .build()));
    new HashMap<>(components.getWindowingStrategiesMap())
        .forEach(
            (id, strategy) ->
                components.putWindowingStrategies(
                    id, strategy.toBuilder().setEnvironmentId(JAVA).build()));
    return proto.build();
  }

  private static RunnerApi.Environment environment(String urn) {
    return RunnerApi.Environment.newBuilder().setUrn(urn).build();
  }
}
