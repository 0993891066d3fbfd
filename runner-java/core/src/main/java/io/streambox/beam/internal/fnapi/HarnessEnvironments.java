package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.options.JobSettings;
import java.io.IOException;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.runners.core.construction.SerializablePipelineOptions;
import org.apache.beam.runners.fnexecution.environment.DockerEnvironmentFactory;
import org.apache.beam.runners.fnexecution.environment.EnvironmentFactory;
import org.apache.beam.runners.fnexecution.environment.ExternalEnvironmentFactory;
import org.apache.beam.runners.fnexecution.environment.ProcessEnvironmentFactory;
import org.apache.beam.sdk.fn.data.BeamFnDataOutboundAggregator;
import org.apache.beam.sdk.fn.server.InProcessServerFactory;
import org.apache.beam.sdk.fn.server.ServerFactory;
import org.apache.beam.sdk.options.ExecutorOptions;
import org.apache.beam.sdk.options.ExperimentalOptions;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PortablePipelineOptions;
import org.apache.beam.sdk.options.SdkHarnessOptions;
import org.apache.beam.sdk.util.construction.Environments;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/**
 * Chooses the environment for a Java pipeline's own code, and knows how to start a harness in each
 * kind of environment.
 */
public final class HarnessEnvironments {
  static final String EXTERNAL = "beam:env:external:v1";
  static final String PROCESS = "beam:env:process:v1";
  private static final String DOCKER = "beam:env:docker:v1";

  private static final String MANY_CORES = "beam:protocol:multi_core_bundle_processing:v1";

  private static final int IN_PROCESS_MESSAGE_BYTES = 128 << 10;

  private HarnessEnvironments() {}

  /**
   * Returns the environment for a Java pipeline's own code. That is this process, unless {@code
   * --streamboxStages=fnapi} forces all stages into SDK harnesses and {@code
   * --defaultEnvironmentType} names another environment. Beam's own default would be Docker.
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

  /** Whether one harness of this environment can process several Beam bundles in parallel. */
  static boolean usesManyCores(RunnerApi.Environment environment) {
    return isInThisProcess(environment) || environment.getCapabilitiesList().contains(MANY_CORES);
  }

  static boolean isInThisProcess(RunnerApi.Environment environment) {
    return environment.getUrn().equals(Environments.ENVIRONMENT_EMBEDDED)
        || environment.getUrn().equals(Environments.ENVIRONMENT_LOOPBACK);
  }

  static ServerFactory serversFor(RunnerApi.Environment environment, JobSettings settings) {
    return environment.getUrn().equals(Environments.ENVIRONMENT_EMBEDDED)
        ? InProcessServerFactory.create()
        : new LoopbackServers(settings);
  }

  static EnvironmentFactory.Provider providerFor(
      RunnerApi.Environment environment, PipelineOptions options) {
    return switch (environment.getUrn()) {
      case EXTERNAL -> new ExternalEnvironmentFactory.Provider();
      case PROCESS -> new ProcessEnvironmentFactory.Provider(options);
      case DOCKER -> new DockerEnvironmentFactory.Provider(options);
      case Environments.ENVIRONMENT_EMBEDDED -> new EmbeddedHarness(options);
      default ->
          throw new IllegalArgumentException(
              "Unknown kind of environment '" + environment.getUrn() + "'");
    };
  }

  static String describe(RunnerApi.Environment environment) {
    ByteString payload = environment.getPayload();
    try {
      return switch (environment.getUrn()) {
        case EXTERNAL ->
            "from the pool at "
                + RunnerApi.ExternalPayload.parseFrom(payload).getEndpoint().getUrl();
        case PROCESS -> "the command " + RunnerApi.ProcessPayload.parseFrom(payload).getCommand();
        case DOCKER ->
            "the image " + RunnerApi.DockerPayload.parseFrom(payload).getContainerImage();
        default -> environment.getUrn();
      };
    } catch (IOException malformed) {
      return environment.getUrn();
    }
  }

  /** Stops the thread that Java's harness leaves waiting in the executor of its options. */
  static void stopThreads(PipelineOptions harnessOptions) {
    harnessOptions.as(ExecutorOptions.class).getScheduledExecutorService().shutdownNow();
  }

  /**
   * Returns a copy of the options for a harness in this process. A copy is needed because the
   * harness shuts down the executor of its options. The copy turns off logging over the Fn API,
   * with which the harness would take over the process's logging.
   */
  static PipelineOptions forHarnessInProcess(PipelineOptions options) {
    PipelineOptions copy =
        new SerializablePipelineOptions(new SerializablePipelineOptions(options).toString()).get();
    copy.as(SdkHarnessOptions.class).setEnableLogViaFnApi(false);
    // Beam's harness sends 100 messages before it heeds back pressure, and those wait on this heap.
    // By default each has a megabyte. Beam takes the first such limit, so a user's own prevails.
    ExperimentalOptions.addExperiment(
        copy.as(ExperimentalOptions.class),
        BeamFnDataOutboundAggregator.DATA_BUFFER_SIZE_LIMIT + IN_PROCESS_MESSAGE_BYTES);
    return copy;
  }
}
