package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.options.JobSettings;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.runners.core.construction.SerializablePipelineOptions;
import org.apache.beam.runners.fnexecution.environment.DockerEnvironmentFactory;
import org.apache.beam.runners.fnexecution.environment.EnvironmentFactory;
import org.apache.beam.runners.fnexecution.environment.ExternalEnvironmentFactory;
import org.apache.beam.runners.fnexecution.environment.ProcessEnvironmentFactory;
import org.apache.beam.sdk.options.ExecutorOptions;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PortablePipelineOptions;
import org.apache.beam.sdk.options.SdkHarnessOptions;
import org.apache.beam.sdk.util.construction.BeamUrns;
import org.apache.beam.sdk.util.construction.Environments;

/** The environment that a Java pipeline's own code is given. */
public final class HarnessEnvironments {
  private HarnessEnvironments() {}

  /**
   * In this process, unless {@code --defaultEnvironmentType} says otherwise and a harness is to be
   * used. Beam's own default would be Docker.
   */
  public static RunnerApi.Environment forJava(JobSettings settings) {
    PortablePipelineOptions options = settings.options().as(PortablePipelineOptions.class);
    String type = options.getDefaultEnvironmentType();
    if (!settings.forcesFnApi() || type == null || type.isEmpty()) {
      type = Environments.ENVIRONMENT_EMBEDDED;
    }
    return switch (type) {
      case Environments.ENVIRONMENT_EMBEDDED, Environments.ENVIRONMENT_LOOPBACK ->
          RunnerApi.Environment.newBuilder().setUrn(type).build();
      case Environments.ENVIRONMENT_EXTERNAL,
          Environments.ENVIRONMENT_PROCESS,
          Environments.ENVIRONMENT_DOCKER ->
          Environments.createOrGetDefaultEnvironment(options);
      default ->
          throw new IllegalArgumentException(
              "--defaultEnvironmentType must be EMBEDDED, LOOPBACK, EXTERNAL, PROCESS or DOCKER, but is '"
                  + type
                  + "'");
    };
  }

  static EnvironmentFactory.Provider providerFor(
      RunnerApi.Environment environment, PipelineOptions options) {
    String urn = environment.getUrn();
    if (urn.equals(BeamUrns.getUrn(RunnerApi.StandardEnvironments.Environments.EXTERNAL))) {
      return new ExternalEnvironmentFactory.Provider();
    } else if (urn.equals(BeamUrns.getUrn(RunnerApi.StandardEnvironments.Environments.PROCESS))) {
      return new ProcessEnvironmentFactory.Provider(options);
    } else if (urn.equals(BeamUrns.getUrn(RunnerApi.StandardEnvironments.Environments.DOCKER))) {
      return new DockerEnvironmentFactory.Provider(options);
    } else if (urn.equals(Environments.ENVIRONMENT_EMBEDDED)) {
      return new EmbeddedHarness(options);
    }
    throw new IllegalArgumentException("Unknown kind of environment '" + urn + "'");
  }

  /** Java's harness leaves a thread waiting in the executor that it has put in its options. */
  static void stopThreads(PipelineOptions harnessOptions) {
    harnessOptions.as(ExecutorOptions.class).getScheduledExecutorService().shutdownNow();
  }

  /** A harness shuts its options' executor down, and would take over this process's logging. */
  static PipelineOptions forHarnessInProcess(PipelineOptions options) {
    PipelineOptions copy =
        new SerializablePipelineOptions(new SerializablePipelineOptions(options).toString()).get();
    copy.as(SdkHarnessOptions.class).setEnableLogViaFnApi(false);
    return copy;
  }
}
