package io.streambox.beam.internal.beam.jobapi;

import io.streambox.beam.internal.beam.job.SubmittedPipeline;
import io.streambox.beam.internal.beam.pipeline.JavaCode;
import io.streambox.beam.internal.options.JobSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.beam.model.jobmanagement.v1.JobApi;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.runners.fnexecution.artifact.ArtifactRetrievalService;
import org.apache.beam.sdk.util.construction.Environments;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.Struct;

/**
 * A job that a client has submitted: its pipeline, with one environment chosen wherever several
 * were offered, and its flags. Immutable.
 */
public final class Submission {
  private static final String JAVA_SDK = "beam:version:sdk_base:apache/beam_java";
  private static final String JAVA_IMAGE = "apache/beam_java";
  private static final String DOCKER = "beam:env:docker:v1";

  private final RunnerApi.Pipeline pipeline;
  private final Struct flags;

  private Submission(RunnerApi.Pipeline pipeline, Struct flags) {
    this.pipeline = pipeline;
    this.flags = flags;
  }

  /** Reads what {@link #toBytes} wrote. */
  public static Submission fromBytes(byte[] bytes) throws IOException {
    JobApi.PrepareJobRequest request = JobApi.PrepareJobRequest.parseFrom(bytes);
    return new Submission(request.getPipeline(), request.getPipelineOptions());
  }

  public byte[] toBytes() {
    return JobApi.PrepareJobRequest.newBuilder()
        .setPipeline(pipeline)
        .setPipelineOptions(flags)
        .build()
        .toByteArray();
  }

  /** Returns the pipeline. Throws IllegalArgumentException if it has no environment. */
  public SubmittedPipeline pipeline() {
    return new SubmittedPipeline(pipeline, defaultEnvironment());
  }

  /**
   * Parses the job's flags. Throws IllegalArgumentException, naming a flag that is unknown or has a
   * bad value.
   */
  public JobSettings settings() {
    return PortableFlags.toSettings(flags);
  }

  static Submission of(RunnerApi.Pipeline pipeline, Struct flags) throws IOException {
    RunnerApi.Pipeline.Builder resolved = pipeline.toBuilder();
    for (Map.Entry<String, RunnerApi.Environment> entry :
        pipeline.getComponents().getEnvironmentsMap().entrySet()) {
      resolved.getComponentsBuilder().putEnvironments(entry.getKey(), resolve(entry.getValue()));
    }
    return new Submission(resolved.build(), flags);
  }

  /**
   * Chooses among the environments that are offered, preferring any to Docker. Beam's own Java
   * image is replaced by an embedded harness, since SDKs name that image when the user has chosen
   * nothing.
   */
  private static RunnerApi.Environment resolve(RunnerApi.Environment offered) throws IOException {
    List<RunnerApi.Environment> choices = Environments.expandAnyOfEnvironments(offered);
    RunnerApi.Environment chosen =
        choices.stream()
            .filter(choice -> !choice.getUrn().equals(DOCKER))
            .findFirst()
            .orElse(choices.isEmpty() ? offered : choices.get(0));
    boolean isStockJava =
        chosen.getUrn().equals(DOCKER)
            && RunnerApi.DockerPayload.parseFrom(chosen.getPayload())
                .getContainerImage()
                .startsWith(JAVA_IMAGE);
    return isStockJava
        ? chosen.toBuilder().setUrn(Environments.ENVIRONMENT_EMBEDDED).clearPayload().build()
        : chosen;
  }

  private static boolean isJava(RunnerApi.Environment environment) {
    return environment.getUrn().equals(Environments.ENVIRONMENT_EMBEDDED)
        || environment.getCapabilitiesList().stream()
            .anyMatch(capability -> capability.startsWith(JAVA_SDK));
  }

  private Map<String, RunnerApi.Environment> environments() {
    return new TreeMap<>(pipeline.getComponents().getEnvironmentsMap());
  }

  /** Whether running the job would load classes or deserialise objects that the client sent. */
  public boolean hasJavaCode() {
    return environments().values().stream().anyMatch(Submission::isJava)
        || JavaCode.isIn(pipeline.getComponents());
  }

  /** Returns the staged files of the pipeline's Java environments. */
  public List<Path> jars() throws IOException {
    List<Path> jars = new ArrayList<>();
    for (RunnerApi.Environment environment : environments().values()) {
      for (RunnerApi.ArtifactInformation artifact : environment.getDependenciesList()) {
        if (isJava(environment)
            && artifact.getTypeUrn().equals(ArtifactRetrievalService.FILE_ARTIFACT_URN)) {
          jars.add(
              Path.of(
                  RunnerApi.ArtifactFilePayload.parseFrom(artifact.getTypePayload()).getPath()));
        }
      }
    }
    return jars;
  }

  /**
   * Returns the id of the environment for transforms that name none. A Java environment is
   * preferred, since only Java's SDK omits the environment from transforms that need one.
   */
  private String defaultEnvironment() {
    return environments().entrySet().stream()
        .min(Comparator.comparing(entry -> !isJava(entry.getValue())))
        .map(Map.Entry::getKey)
        .orElseThrow(() -> new IllegalArgumentException("The pipeline has no environment"));
  }
}
