package io.streambox.beam.internal.server;

import io.streambox.beam.internal.beam.jobapi.EventLoops;
import io.streambox.beam.internal.beam.jobapi.Execution;
import io.streambox.beam.internal.beam.jobapi.JobApiServer;
import io.streambox.beam.internal.beam.jobapi.Submission;
import io.streambox.beam.internal.profile.Profiling;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The program {@code streambox-job-server}. */
public final class JobServer {
  private static final Logger LOG = LoggerFactory.getLogger(JobServer.class);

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
    JobApiServer server = new JobApiServer(flags.toConfig(), job -> executionFor(job, flags));
    Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(server)));
    String address = server.start();
    if (!flags.address().isLoopbackAddress()) {
      LOG.warn(
          "Whoever can reach {} can run code as this user. Nothing is authenticated or encrypted",
          address);
    }
    String page = server.pageAddress();
    System.out.println(
        "streambox-job-server is listening on "
            + address
            + (page == null ? "" : " and has its page at " + page));
  }

  private static void stop(JobApiServer server) {
    server.close();
    EventLoops.stop();
  }

  /**
   * Chooses where a job runs. A job with Java code gets a JVM of its own, so that it cannot harm
   * the server or other jobs.
   */
  private static Execution executionFor(Submission job, ServerFlags flags) {
    if (!job.hasJavaCode()) {
      return new LocalExecution(job);
    }
    List<String> jvmOptions = new ArrayList<>(flags.childJvmOptions);
    // The child samples its threads only if this server has a job page to show the profile on.
    jvmOptions.add("-D" + Profiling.HAS_PAGE_ELSEWHERE + "=" + (flags.uiPort != null));
    return new ChildExecution(job, jvmOptions);
  }
}
