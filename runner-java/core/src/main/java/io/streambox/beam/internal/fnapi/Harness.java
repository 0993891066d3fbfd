package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.threads.Daemons;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.beam.fn.harness.ExternalWorkerService;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.model.fnexecution.v1.ProvisionApi;
import org.apache.beam.model.pipeline.v1.Endpoints;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.runners.fnexecution.artifact.ArtifactRetrievalService;
import org.apache.beam.runners.fnexecution.control.ControlClientPool;
import org.apache.beam.runners.fnexecution.control.FnApiControlClient;
import org.apache.beam.runners.fnexecution.control.FnApiControlClientPoolService;
import org.apache.beam.runners.fnexecution.control.InstructionRequestHandler;
import org.apache.beam.runners.fnexecution.control.MapControlClientPool;
import org.apache.beam.runners.fnexecution.environment.EnvironmentFactory;
import org.apache.beam.runners.fnexecution.environment.RemoteEnvironment;
import org.apache.beam.runners.fnexecution.logging.GrpcLoggingService;
import org.apache.beam.runners.fnexecution.logging.Slf4jLogWriter;
import org.apache.beam.runners.fnexecution.provisioning.StaticGrpcProvisionService;
import org.apache.beam.runners.fnexecution.state.GrpcStateService;
import org.apache.beam.sdk.fn.IdGenerators;
import org.apache.beam.sdk.fn.server.FnService;
import org.apache.beam.sdk.fn.server.GrpcContextHeaderAccessorProvider;
import org.apache.beam.sdk.fn.server.GrpcFnServer;
import org.apache.beam.sdk.fn.server.HeaderAccessor;
import org.apache.beam.sdk.fn.server.ServerFactory;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.util.construction.Environments;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One SDK harness, and the gRPC services that it connects to. Thread-safe once started. */
final class Harness implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(Harness.class);
  private static final long MAX_TEARDOWN_SECONDS = 60;
  private static final AtomicInteger HARNESS_COUNT = new AtomicInteger();
  private static final java.time.Duration CONNECTION_POLL = java.time.Duration.ofSeconds(1);

  /** The threads that send input to the harness. */
  final ExecutorService executor;

  private final String id = "streambox-harness-" + HARNESS_COUNT.incrementAndGet();
  private final AtomicLong instructionCount = new AtomicLong();
  private final Set<String> registeredStageIds = new HashSet<>();

  /** The servers, threads and processes to close, in the reverse order of their creation. */
  private final Deque<AutoCloseable> resources = new ArrayDeque<>();

  private volatile boolean disconnected;

  /** The harness's process, or null unless this JVM started one for it. */
  private volatile @Nullable HarnessProcess process;

  private final DataService data = new DataService(() -> disconnected = true);
  private final StateService state = new StateService();
  private final Endpoints.ApiServiceDescriptor dataAndStateAddress;
  private final InstructionRequestHandler control;

  /**
   * The number of Beam bundles that were started and have not succeeded, because they are still
   * running or have failed.
   */
  final AtomicInteger unfinishedBundles = new AtomicInteger();

  /**
   * Starts the harness, and returns once it has connected.
   *
   * @throws HarnessException if the harness did not start, with the reason
   */
  Harness(RunnerApi.Environment wanted, JobSettings settings) {
    executor = Executors.newCachedThreadPool(Daemons.named(id + "-data"));
    try {
      PipelineOptions options = settings.options();
      RunnerApi.Environment environment = withWorkerPool(wanted, settings);
      EnvironmentFactory.Provider provider = HarnessEnvironments.providerFor(environment, options);
      ServerFactory servers = HarnessEnvironments.serversFor(environment, settings);
      // These share a port because Go's harness sends the state requests for the pages of a large
      // group to the address of the data service.
      dataAndStateAddress = serveTogether(List.of(data, state), servers);
      control = launch(environment, provider, settings);
      // Java's harness, which uses many cores, accepts requests a moment before it can reply, and
      // drops any reply that is ready sooner.
      if (HarnessEnvironments.usesManyCores(wanted)) {
        ReadinessProbe.awaitReady(control, settings.harnessStartSeconds());
      }
    } catch (Exception e) {
      close();
      throw new HarnessException(
          "The SDK harness ("
              + HarnessEnvironments.describe(wanted)
              + ") did not start: "
              + (e.getMessage() == null ? e : e.getMessage()),
          e);
    }
  }

  /**
   * Turns LOOPBACK into an external environment, whose pool of workers is started in this process.
   * Returns any other environment unchanged.
   */
  private RunnerApi.Environment withWorkerPool(
      RunnerApi.Environment environment, JobSettings settings) throws IOException {
    if (!environment.getUrn().equals(Environments.ENVIRONMENT_LOOPBACK)) {
      return environment;
    }
    PipelineOptions copy = HarnessEnvironments.forHarnessInProcess(settings.options());
    resources.push(() -> HarnessEnvironments.stopThreads(copy));
    GrpcFnServer<?> pool = serve(new ExternalWorkerService(copy), new LoopbackServers(settings));
    return RunnerApi.Environment.newBuilder()
        .setUrn(HarnessEnvironments.EXTERNAL)
        .setPayload(
            RunnerApi.ExternalPayload.newBuilder()
                .setEndpoint(pool.getApiServiceDescriptor())
                .build()
                .toByteString())
        .build();
  }

  private InstructionRequestHandler launch(
      RunnerApi.Environment environment, EnvironmentFactory.Provider provider, JobSettings settings)
      throws Exception {
    ServerFactory servers = HarnessEnvironments.serversFor(environment, settings);
    HeaderAccessor headers = GrpcContextHeaderAccessorProvider.getHeaderAccessor();
    ControlClientPool clients = clientPoolWithTimeout(settings.harnessStartSeconds());
    GrpcFnServer<FnApiControlClientPoolService> controls =
        serve(
            FnApiControlClientPoolService.offeringClientsToPool(clients.getSink(), headers),
            servers);
    GrpcFnServer<GrpcLoggingService> logging =
        serve(GrpcLoggingService.forWriter(Slf4jLogWriter.getDefault()), servers);
    GrpcFnServer<ArtifactRetrievalService> artifacts =
        serve(new ArtifactRetrievalService(), servers);
    ProvisionApi.ProvisionInfo info =
        ProvisionApi.ProvisionInfo.newBuilder()
            .setPipelineOptions(settings.harnessOptions().get())
            .setControlEndpoint(controls.getApiServiceDescriptor())
            .setLoggingEndpoint(logging.getApiServiceDescriptor())
            .setArtifactEndpoint(artifacts.getApiServiceDescriptor())
            .build();
    GrpcFnServer<StaticGrpcProvisionService> provisioning =
        serve(StaticGrpcProvisionService.create(info, headers), servers);
    provisioning.getService().registerEnvironment(id, environment);
    RemoteEnvironment running =
        provider
            .createEnvironmentFactory(
                controls,
                logging,
                artifacts,
                provisioning,
                clients,
                IdGenerators.incrementingLongs())
            .createEnvironment(environment, id);
    resources.push(running);
    if (environment.getUrn().equals(HarnessEnvironments.PROCESS)) {
      HarnessProcess started = HarnessProcess.of(running, id);
      process = started;
      resources.push(() -> awaitTeardown(running, started));
    }
    return running.getInstructionRequestHandler();
  }

  /**
   * Closes the control stream and waits for the harness's process to exit. A harness tears its
   * DoFns down when that stream closes, but Beam would kill the process at once. Does nothing if
   * the harness has disconnected or has an unfinished bundle.
   */
  private void awaitTeardown(RemoteEnvironment running, HarnessProcess started) throws Exception {
    if (disconnected || unfinishedBundles.get() > 0) {
      return;
    }
    running.getInstructionRequestHandler().close();
    if (!started.exitsWithin(MAX_TEARDOWN_SECONDS)) {
      LOG.warn("Killing {}, which has been tearing down for {} s", id, MAX_TEARDOWN_SECONDS);
    }
  }

  /**
   * Returns a pool that gives up on a harness that has not connected in time. Beam's factories
   * would wait for ever, and check whether their process is alive only when a wait times out, so
   * each wait is kept short.
   */
  private ControlClientPool clientPoolWithTimeout(long seconds) {
    ControlClientPool clients = MapControlClientPool.create();
    AtomicLong waits = new AtomicLong();
    return new ControlClientPool() {
      @Override
      public ControlClientPool.Source getSource() {
        return (workerId, timeout) -> {
          if (waits.getAndIncrement() >= seconds / CONNECTION_POLL.toSeconds()) {
            throw new HarnessException(
                "it had not connected after "
                    + seconds
                    + " s (see --streamboxHarnessStartSeconds)");
          }
          return clients.getSource().take(workerId, CONNECTION_POLL);
        };
      }

      @Override
      public ControlClientPool.Sink getSink() {
        return (workerId, client) -> {
          ((FnApiControlClient) client).onClose(closed -> disconnected = true);
          clients.getSink().put(workerId, client);
        };
      }
    };
  }

  private <T extends FnService> GrpcFnServer<T> serve(T service, ServerFactory servers)
      throws IOException {
    GrpcFnServer<T> server = GrpcFnServer.allocatePortAndCreateFor(service, servers);
    closeWithHarness(server, List.of(service));
    return server;
  }

  private Endpoints.ApiServiceDescriptor serveTogether(
      List<FnService> services, ServerFactory servers) throws IOException {
    GrpcFnServer<?> server = GrpcFnServer.allocatePortAndCreateFor(services, servers).get(0);
    closeWithHarness(server, services);
    return server.getApiServiceDescriptor();
  }

  /** Has {@link #close} close the services, and then stop their server without waiting for it. */
  private void closeWithHarness(GrpcFnServer<?> server, List<FnService> services) {
    resources.push(() -> server.getServer().shutdownNow());
    services.forEach(resources::push);
  }

  DataService data() {
    return data;
  }

  GrpcStateService state() {
    return state.requests;
  }

  String newInstructionId() {
    return id + "-" + instructionCount.incrementAndGet();
  }

  /** Sends the stage's descriptor to the harness, unless it has been sent before. */
  synchronized void register(StageDescription stage) {
    if (registeredStageIds.add(stage.id())) {
      control.registerProcessBundleDescriptor(stage.toDescriptor(dataAndStateAddress));
    }
  }

  CompletionStage<BeamFnApi.InstructionResponse> send(BeamFnApi.InstructionRequest request) {
    checkConnected();
    return control.handle(request);
  }

  void checkConnected() {
    if (disconnected) {
      throw lost();
    }
  }

  /** Reports that the connection has gone. It may wait briefly, to learn how the process ended. */
  HarnessException lost() {
    HarnessProcess started = process;
    String end = started == null ? null : started.describeEnd();
    return new HarnessException(
        end != null
            ? "The SDK harness has died: " + end
            : "The SDK harness has died or lost its connection. Its own log may say why.");
  }

  /**
   * Stops the harness and its servers. Failures are only logged, since a harness that has died
   * cannot be closed cleanly, and the job has already reported its death.
   */
  @Override
  public void close() {
    // This comes first because a thread that waits to send to a dead harness holds the lock that
    // closing the data stream needs.
    executor.shutdownNow();
    while (!resources.isEmpty()) {
      try {
        resources.pop().close();
      } catch (Exception e) {
        LOG.debug("Could not close a part of {}", id, e);
      }
    }
  }
}
