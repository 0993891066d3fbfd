package io.streambox.beam.internal.beam.job;

import io.streambox.beam.internal.beam.pipeline.Connectors;
import io.streambox.beam.internal.beam.pipeline.LibraryTransforms;
import io.streambox.beam.internal.beam.pipeline.Requirements;
import io.streambox.beam.internal.beam.sql.RelNames;
import io.streambox.beam.internal.beam.sql.SqlNodes;
import io.streambox.beam.internal.fnapi.HarnessEnvironments;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.lower.JobPlan;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Stored;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.util.construction.DefaultArtifactResolver;
import org.apache.beam.sdk.util.construction.PipelineTranslation;
import org.apache.beam.sdk.util.construction.SdkComponents;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline in Beam's portable form, which hosts hold without looking inside. Immutable.
 *
 * @param defaultEnvironment the id of the environment for the transforms that name none
 */
public record SubmittedPipeline(RunnerApi.Pipeline proto, String defaultEnvironment) {
  /** Converts a pipeline that was built in this process. */
  public static SubmittedPipeline of(Pipeline pipeline, JobSettings settings) {
    SdkComponents components = SdkComponents.create();
    String javaEnvironment = components.registerEnvironment(HarnessEnvironments.forJava(settings));
    RunnerApi.Pipeline proto =
        DefaultArtifactResolver.INSTANCE.resolveArtifacts(
            PipelineTranslation.toProto(pipeline, components));
    proto =
        proto.toBuilder().setComponents(SqlNodes.describe(proto.getComponents(), pipeline)).build();
    return new SubmittedPipeline(
        settings.foldsExplanation() ? LibraryTransforms.annotate(proto, pipeline) : proto,
        javaEnvironment);
  }

  /** Reads what {@link #toBytes} wrote. */
  public static SubmittedPipeline fromBytes(byte[] bytes, String defaultEnvironment) {
    try {
      return new SubmittedPipeline(RunnerApi.Pipeline.parseFrom(bytes), defaultEnvironment);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Serialises the pipeline, without {@link #defaultEnvironment}. */
  public byte[] toBytes() {
    return proto.toByteArray();
  }

  /** Throws UnsupportedOperationException if the pipeline declares a requirement that we lack. */
  public void checkRequirements() {
    Requirements.check(proto);
  }

  /**
   * Returns the unique names of the pipeline's transforms. SQL's have both Beam's name and ours.
   */
  public List<String> stepNames() {
    return Stream.of(proto.getComponents(), withStableNames().getComponents())
        .flatMap(components -> components.getTransformsMap().values().stream())
        .map(RunnerApi.PTransform::getUniqueName)
        .distinct()
        .toList();
  }

  /** Describes how the pipeline's sources and sinks are configured, for a snapshot to store. */
  public Stored.Connectors connectors() {
    return Connectors.of(withStableNames());
  }

  private RunnerApi.Pipeline withStableNames() {
    return proto.toBuilder()
        .setComponents(RelNames.applyTo(proto.getComponents(), StoredState.NONE))
        .build();
  }

  /**
   * Plans the pipeline. Each call makes new stages, and the same arguments give the same nodes.
   *
   * @param restored describes the state that the job begins from, or is null if there is none
   */
  public JobPlan plan(JobSettings settings, Stored.@Nullable Manifest restored) {
    return Planner.plan(proto, defaultEnvironment, settings, restored);
  }
}
