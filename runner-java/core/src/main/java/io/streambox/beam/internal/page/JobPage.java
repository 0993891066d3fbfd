package io.streambox.beam.internal.page;

import com.sun.net.httpserver.HttpServer;
import io.streambox.beam.internal.threads.Daemons;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Serves the jobs of this process that name one port. It never keeps the JVM alive. It closes with
 * its last listing, unless a job has failed and so has an error to show. Thread-safe.
 */
public final class JobPage {
  private static final int THREADS = 8;

  /** Long enough for a browser that is watching to see how the last job ended. */
  private static final long LINGER_MILLIS = 3000;

  /** By port. Its lock guards the pages' counts too. */
  private static final Map<Integer, JobPage> OPEN = new HashMap<>();

  private final JobList jobs = new JobList();
  private final Routes routes;
  private final HttpServer server;
  private final ExecutorService threads;
  private final int port;
  private int listings;

  /** Keeps a page open, and may show one job there. */
  public final class Listing implements AutoCloseable {
    private @Nullable WatchedJob job;
    private long id;

    private Listing() {
      listings++;
    }

    public int port() {
      return port;
    }

    public String address() {
      return "http://127.0.0.1:" + port + "/";
    }

    public synchronized void show(WatchedJob shown) {
      job = shown;
      id = jobs.add(shown);
    }

    /** Once, when its job has ended. */
    @Override
    public synchronized void close() {
      if (job != null) {
        jobs.retire(id, job.status());
        job = null;
      }
      routes.awaitActionResponses();
      if (routes.hasShownAJobWithin(LINGER_MILLIS)) {
        CompletableFuture.delayedExecutor(LINGER_MILLIS, TimeUnit.MILLISECONDS)
            .execute(JobPage.this::release);
      } else {
        release();
      }
    }
  }

  private JobPage(int wantedPort, boolean allowsOtherUsers) throws IOException {
    routes = new Routes(jobs, allowsOtherUsers);
    server =
        HttpServer.create(
            new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), wantedPort),
            0);
    port = server.getAddress().getPort();
    threads = Executors.newFixedThreadPool(THREADS, Daemons.named("streambox-page"));
    server.setExecutor(threads);
    server.createContext("/", routes);
    // The server's own thread is a daemon only if the one that starts it is.
    CompletableFuture.runAsync(server::start, threads).join();
  }

  /**
   * Opens the page at a port, unless this process already has; 0 is any that is free.
   *
   * @throws IllegalArgumentException if the port cannot be used
   */
  public static Listing list(int port, boolean allowsOtherUsers) {
    synchronized (OPEN) {
      JobPage page = OPEN.get(port);
      try {
        page = page != null ? page : new JobPage(port, allowsOtherUsers);
      } catch (IOException e) {
        throw new IllegalArgumentException(
            "Cannot use --streamboxUiPort=%d: %s. Choose another, or 0 for any that is free"
                .formatted(port, e.getMessage()));
      }
      if (page.routes.allowsOtherUsers != allowsOtherUsers) {
        throw new IllegalArgumentException(
            "Cannot use --streamboxUiPort=%d: jobs that share a page must agree on --streamboxAllowOtherUsers"
                .formatted(port));
      }
      OPEN.put(port, page);
      OPEN.put(page.port, page);
      return page.new Listing();
    }
  }

  private void release() {
    synchronized (OPEN) {
      if (--listings == 0 && !jobs.hasFailure()) {
        OPEN.values().removeIf(this::equals);
        server.stop(0);
        threads.shutdownNow();
      }
    }
  }
}
