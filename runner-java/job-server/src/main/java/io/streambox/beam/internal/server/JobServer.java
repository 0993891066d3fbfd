package io.streambox.beam.internal.server;

import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.UUID;
import org.apache.beam.runners.fnexecution.artifact.ArtifactStagingService;
import org.apache.beam.runners.jobsubmission.InMemoryJobService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The program {@code streambox-job-server}. */
public final class JobServer {
  private static final Logger LOG = LoggerFactory.getLogger(JobServer.class);

  /** Each keeps its pipeline. */
  private static final int ENDED_JOBS_KEPT = 64;

  private JobServer() {}

  public static void main(String[] arguments) throws InterruptedException {
    try {
      ServerFlags flags = ServerFlags.parse(arguments);
      if (flags.showsHelp) {
        ServerFlags.printUsage(System.out);
        return;
      }
      start(flags);
      if (flags.exitsWithStdin) {
        System.in.transferTo(OutputStream.nullOutputStream());
        System.exit(0);
      }
      Thread.currentThread().join();
    } catch (IllegalArgumentException | IOException e) {
      System.err.println("streambox-job-server: " + e.getMessage());
      System.exit(e instanceof IOException ? 1 : 2);
    }
  }

  private static void start(ServerFlags flags) throws IOException {
    Invoker invoker = new Invoker(flags);
    StagingFolder folder = new StagingFolder(flags.artifactsDir);
    Expansions expansions = new Expansions(flags);
    Listeners listeners = new Listeners(flags.address(), flags.allowsOtherUsers);
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> closeAll(invoker, expansions, listeners, folder)));

    InMemoryJobService jobs =
        InMemoryJobService.create(
            listeners.listen(flags.artifactPort, new ArtifactStagingService(folder)),
            preparation -> UUID.randomUUID().toString(),
            folder::removeStagedArtifacts,
            invoker,
            ENDED_JOBS_KEPT);
    String address =
        listeners.listen(
            flags.jobPort,
            List.of(new DrainingJobService(jobs, invoker), expansions, expansions.jars()));
    if (flags.expansionPort != null) {
      LOG.info(
          "Also serving expansions on {}",
          listeners.listen(flags.expansionPort, List.of(expansions, expansions.jars())));
    }
    if (!flags.address().isLoopbackAddress()) {
      LOG.warn(
          "Whoever can reach {} can run code as this user. Nothing is authenticated or encrypted",
          address);
    }
    System.out.println(
        "streambox-job-server is listening on "
            + address
            + (invoker.page == null ? "" : " and has its page at " + invoker.page.address()));
  }

  private static void closeAll(AutoCloseable... parts) {
    for (AutoCloseable part : parts) {
      try {
        part.close();
      } catch (Exception e) {
        LOG.warn("Could not stop tidily", e);
      }
    }
  }
}
