package io.streambox.beam.internal.server;

import io.streambox.beam.internal.translate.JavaCode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.runners.fnexecution.artifact.ArtifactRetrievalService;
import org.apache.beam.sdk.util.construction.Environments;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.Struct;

/** A pipeline as a client has sent it, with its environments settled. */
record Submission(RunnerApi.Pipeline pipeline, Struct flags) {
  private static final String JAVA_SDK = "beam:version:sdk_base:apache/beam_java";
  private static final String JAVA_IMAGE = "apache/beam_java";
  private static final String DOCKER = "beam:env:docker:v1";

  static Submission of(RunnerApi.Pipeline pipeline, Struct flags) throws IOException {
    RunnerApi.Pipeline.Builder settled = pipeline.toBuilder();
    for (Map.Entry<String, RunnerApi.Environment> entry :
        pipeline.getComponents().getEnvironmentsMap().entrySet()) {
      settled.getComponentsBuilder().putEnvironments(entry.getKey(), settle(entry.getValue()));
    }
    return new Submission(settled.build(), flags);
  }

  /** Beam's own Java image is what an SDK names when its user has chosen nothing. */
  private static RunnerApi.Environment settle(RunnerApi.Environment offered) throws IOException {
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

  boolean hasJavaCode() {
    return environments().values().stream().anyMatch(Submission::isJava)
        || JavaCode.isIn(pipeline.getComponents());
  }

  /** The staged files of its Java environments. */
  List<Path> jars() throws IOException {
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
   * The id of the one for transforms that name none. Only Java leaves it out of any that matter.
   */
  String defaultEnvironment() {
    return environments().entrySet().stream()
        .min(Comparator.comparing(entry -> !isJava(entry.getValue())))
        .map(Map.Entry::getKey)
        .orElseThrow(() -> new IllegalArgumentException("The pipeline has no environment"));
  }
}
