package io.streambox.beam.internal.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.google.common.util.concurrent.Uninterruptibles;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import io.streambox.beam.internal.access.PeerUser;
import io.streambox.beam.internal.status.JobStatus;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Answers the HTTP requests of the jobs' web page: for its static files, for jobs' statuses and
 * Prometheus metrics, and to cancel, drain or take a savepoint of a job. Thread-safe.
 */
final class Routes implements HttpHandler {
  private static final Logger LOG = LoggerFactory.getLogger(Routes.class);
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int MAX_BODY_BYTES = 8192;
  private static final String JSON_TYPE = "application/json";

  /**
   * The Host headers that are accepted. Any port is allowed, since the page may be reached through
   * a tunnel.
   */
  private static final Pattern LOOPBACK =
      Pattern.compile("(?i)(localhost|127\\.0\\.0\\.1|\\[::1])(:\\d+)?");

  private static final Pattern JOB =
      Pattern.compile("/api/jobs/(\\d{1,18})(?:/(cancel|drain|savepoint))?");
  private static final Pattern FILE = Pattern.compile("/[a-z]+\\.(html|css|js|svg)");
  private static final Map<String, String> FILE_TYPES =
      Map.of(
          "html", "text/html", "css", "text/css", "js", "text/javascript", "svg", "image/svg+xml");

  private record Response(int status, String type, String body) {
    static Response json(String body) {
      return new Response(200, JSON_TYPE, body);
    }

    static Response refusal(int status, String reason) {
      return new Response(status, "text/plain", reason + "\n");
    }
  }

  /** Whether to answer every user of this machine, and not only this process's user and root. */
  final boolean allowsOtherUsers;

  private final JobList jobs;
  private volatile @Nullable Long lastShownNanos;

  /** Each action in progress (cancel, drain or savepoint) holds the read lock. */
  private final ReadWriteLock acting = new ReentrantReadWriteLock();

  Routes(JobList jobs, boolean allowsOtherUsers) {
    this.allowsOtherUsers = allowsOtherUsers;
    this.jobs = jobs;
  }

  /** Whether a client has lately asked for a job's status, and so is probably watching it. */
  boolean hasShownAJobWithin(long millis) {
    Long last = lastShownNanos;
    return last != null && System.nanoTime() - last < TimeUnit.MILLISECONDS.toNanos(millis);
  }

  /**
   * Waits briefly for the actions in progress. An action may end its job, and so the process,
   * before its response has been sent.
   */
  void awaitActionResponses() {
    if (Uninterruptibles.tryLockUninterruptibly(acting.writeLock(), 1, TimeUnit.SECONDS)) {
      acting.writeLock().unlock();
    }
  }

  @Override
  public void handle(HttpExchange exchange) throws IOException {
    if (!exchange.getRequestMethod().equals("POST")) {
      respond(exchange);
      return;
    }
    acting.readLock().lock();
    try {
      respond(exchange);
    } finally {
      acting.readLock().unlock();
    }
  }

  private void respond(HttpExchange exchange) throws IOException {
    try (exchange) {
      Response response;
      try {
        response = response(exchange);
      } catch (RuntimeException e) {
        LOG.warn("The job page could not answer a request", e);
        response = Response.refusal(500, e.toString());
      }
      Headers headers = exchange.getResponseHeaders();
      headers.set("Content-Type", response.type + "; charset=utf-8");
      headers.set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'");
      headers.set("X-Content-Type-Options", "nosniff");
      headers.set("Cache-Control", "no-store");
      byte[] body = response.body.getBytes(UTF_8);
      boolean hasBody = body.length > 0 && !exchange.getRequestMethod().equals("HEAD");
      exchange.sendResponseHeaders(response.status, hasBody ? body.length : -1);
      if (hasBody) {
        exchange.getResponseBody().write(body);
      }
    }
  }

  private Response response(HttpExchange exchange) throws IOException {
    if (!allowsOtherUsers
        && PeerUser.canBeKnown()
        && !PeerUser.isOwnOrRoot(exchange.getRemoteAddress(), exchange.getLocalAddress())) {
      return Response.refusal(403, PeerUser.REFUSAL);
    }
    String host = Objects.toString(exchange.getRequestHeaders().getFirst("Host"), "");
    // This prevents DNS rebinding: another site could point a name of its own at loopback, and so
    // share the page's origin.
    if (!LOOPBACK.matcher(host).matches()) {
      return Response.refusal(403, "This page answers only to localhost and 127.0.0.1");
    }
    String path = Objects.toString(exchange.getRequestURI().getRawPath(), "");
    String method = exchange.getRequestMethod();
    Matcher job = JOB.matcher(path);
    boolean isAction = job.matches() && job.group(2) != null;
    if (!method.matches(isAction ? "POST" : "GET|HEAD")) {
      exchange.getResponseHeaders().set("Allow", isAction ? "POST" : "GET, HEAD");
      return Response.refusal(405, "This address takes " + (isAction ? "POST" : "GET"));
    } else if (isAction) {
      return isCrossSite(exchange.getRequestHeaders(), host)
          ? Response.refusal(403, "Another site may not act on a job")
          : act(Long.parseLong(job.group(1)), job.group(2), exchange);
    } else if (job.matches()) {
      return show(Long.parseLong(job.group(1)));
    }
    return switch (path) {
      case "/metrics" ->
          new Response(200, "text/plain; version=0.0.4", Prometheus.describe(jobs.statuses()));
      case "/api/jobs" -> list();
      default -> file(path.equals("/") ? "/index.html" : path);
    };
  }

  /**
   * Whether a request is cross-site. A browser says where each POST comes from, in the Origin or
   * Sec-Fetch-Site header. Other programs send neither header, and are allowed.
   */
  private static boolean isCrossSite(Headers headers, String host) {
    String origin = headers.getFirst("Origin");
    String site = headers.getFirst("Sec-Fetch-Site");
    return (origin != null && !origin.equals("http://" + host))
        || (site != null && !site.equals("same-origin"));
  }

  private static Response file(String path) throws IOException {
    Matcher name = FILE.matcher(path);
    try (InputStream file =
        name.matches() ? Routes.class.getResourceAsStream("files" + path) : null) {
      return file == null
          ? Response.refusal(404, "There is nothing at this address")
          : new Response(
              200,
              Objects.requireNonNull(FILE_TYPES.get(name.group(1))),
              new String(file.readAllBytes(), UTF_8));
    }
  }

  private Response list() {
    ArrayNode all = JSON.createArrayNode();
    jobs.statuses()
        .forEach(
            (id, job) ->
                all.addObject().put("id", id).put("name", job.name()).put("state", job.state()));
    return Response.json(all.toString());
  }

  private Response show(long id) {
    lastShownNanos = System.nanoTime();
    JobStatus status = jobs.status(id);
    return status == null ? noSuchJob(id) : Response.json(status.toJson());
  }

  private static Response noSuchJob(long id) {
    return Response.refusal(404, "There is no job " + id);
  }

  private Response act(long id, String action, HttpExchange exchange) throws IOException {
    WatchedJob job = jobs.running(id);
    if (job == null) {
      return jobs.status(id) == null ? noSuchJob(id) : Response.refusal(409, "The job has ended");
    }
    switch (action) {
      case "cancel" -> job.beginCancelling();
      case "drain" -> job.beginDraining();
      default -> {
        return savepoint(job, exchange.getRequestBody().readNBytes(MAX_BODY_BYTES));
      }
    }
    return new Response(202, JSON_TYPE, "{}");
  }

  private static Response savepoint(WatchedJob job, byte[] body) throws IOException {
    try {
      JsonNode request = JSON.readTree(body);
      Path parent = Path.of(request.path("directory").asText());
      if (!parent.isAbsolute()) {
        return Response.refusal(400, "A savepoint needs a directory, as an absolute path");
      }
      Path folder = job.savepoint(parent, request.path("stop").asBoolean()).join();
      return Response.json(JSON.createObjectNode().put("path", folder.toString()).toString());
    } catch (JsonProcessingException e) {
      return Response.refusal(
          400, "The request is not JSON of at most " + MAX_BODY_BYTES + " bytes");
    } catch (InvalidPathException e) {
      return Response.refusal(400, "The directory is not a path: " + e.getReason());
    } catch (CompletionException e) {
      return Response.refusal(
          409, String.valueOf(Objects.requireNonNullElse(e.getCause(), e).getMessage()));
    }
  }
}
