package io.streambox.beam.internal.beam.jobapi;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import org.apache.beam.runners.fnexecution.artifact.ArtifactStagingService;
import org.apache.beam.runners.jobsubmission.InMemoryJobService;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.BindableService;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ServerInterceptors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves Beam's Job, artifact staging and expansion APIs. Only {@link #close} is thread-safe. */
public final class JobApiServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(JobApiServer.class);

  /** How many ended jobs are remembered. Each one keeps its pipeline in memory. */
  private static final int MAX_ENDED_JOBS = 64;

  /**
   * How the server is set up. A port of 0 means any that is free.
   *
   * @param expansionPort a second port for expansions, or null for none
   * @param uiPort the port of the web page that shows jobs, or null for no page
   * @param allowsOtherUsers whether all users of this machine may connect on loopback
   * @param artifactsDir where to keep the files that clients stage
   * @param jars the Java transforms that the expansion service offers, besides Beam's own
   * @param childJvmOptions the options of the JVM that expands Java transforms
   * @param maxJobs how many jobs may run at once
   * @param defaultJobFlags command-line flags for the jobs that do not set them
   */
  public record Config(
      InetAddress address,
      int jobPort,
      int artifactPort,
      @Nullable Integer expansionPort,
      @Nullable Integer uiPort,
      boolean allowsOtherUsers,
      Path artifactsDir,
      List<Path> jars,
      List<String> childJvmOptions,
      int maxJobs,
      List<String> defaultJobFlags) {}

  private final Preloader preloader = new Preloader();
  private final Config config;
  private final Invoker invoker;
  private final StagingFolder folder;
  private final Expansions expansions;
  private final GrpcServers servers;

  /**
   * Prepares a server, which does not listen yet. {@code executions} decides how each submitted job
   * is run.
   */
  public JobApiServer(Config config, Function<Submission, Execution> executions)
      throws IOException {
    this.config = config;
    this.invoker =
        new Invoker(
            config,
            job -> {
              preloader.await();
              return executions.apply(job);
            });
    this.folder = new StagingFolder(config.artifactsDir());
    this.expansions = new Expansions(config);
    this.servers = new GrpcServers(config.address(), config.allowsOtherUsers());
  }

  /** Starts listening. Returns the HOST:PORT to which clients submit jobs. */
  public String start() throws IOException {
    preloader.start();
    InMemoryJobService jobs =
        InMemoryJobService.create(
            servers.listen(config.artifactPort(), new ArtifactStagingService(folder)),
            // Makes each job's staging token, which names the folder for the job's files.
            preparation -> UUID.randomUUID().toString(),
            folder::removeStagedArtifacts,
            invoker,
            MAX_ENDED_JOBS);
    BindableService jobService =
        () ->
            ServerInterceptors.intercept(
                new DrainingJobService(jobs, invoker), new OptionsRegistry.FillBeforeDescribing());
    // jars() is an artifact service, from which clients fetch the jars that an expansion needs.
    String address =
        servers.listen(config.jobPort(), List.of(jobService, expansions, expansions.jars()));
    Integer expansionPort = config.expansionPort();
    if (expansionPort != null) {
      LOG.info(
          "Also serving expansions on {}",
          servers.listen(expansionPort, List.of(expansions, expansions.jars())));
    }
    return address;
  }

  /** Returns the URL of the job page, or null if there is none. */
  public @Nullable String pageAddress() {
    return invoker.page == null ? null : invoker.page.address();
  }

  /** Cancels every job, stops listening, and removes the staged files. */
  @Override
  public void close() {
    for (AutoCloseable part : List.of(invoker, expansions, servers, folder, preloader)) {
      try {
        part.close();
      } catch (Exception e) {
        LOG.warn("Could not stop tidily", e);
      }
    }
  }
}
