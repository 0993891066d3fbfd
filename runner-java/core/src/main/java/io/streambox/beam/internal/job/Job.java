package io.streambox.beam.internal.job;

import com.google.common.util.concurrent.Uninterruptibles;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.page.JobPage;
import io.streambox.beam.internal.page.WatchedJob;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.snapshot.StoredSnapshot;
import io.streambox.beam.internal.status.JobStatus;
import io.streambox.beam.internal.status.UserMetric;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.apache.beam.model.jobmanagement.v1.JobApi;
import org.apache.beam.sdk.metrics.MetricQueryResults;
import org.apache.beam.sdk.metrics.MetricResults;
import org.apache.beam.sdk.metrics.MetricsEnvironment;
import org.apache.beam.sdk.metrics.MetricsFilter;
import org.apache.beam.sdk.state.State;
import org.joda.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A running job: one attempt after another, each from the last checkpoint, until one ends well or
 * none is left. Its supervisor thread keeps the JVM alive. Thread-safe.
 */
public final class Job implements RunningJob, WatchedJob {
  private static final Logger LOG = LoggerFactory.getLogger(Job.class);
  private static final AtomicInteger JOB_COUNT = new AtomicInteger();

  private static final int MAX_ERRORS_KEPT = 10;

  /** Makes an attempt that has not started. */
  interface Attempts {
    Attempt next(Origin origin, String name);
  }

  private final JobSettings settings;
  private final Origin origin;
  private final Attempts attempts;
  private final int number = JOB_COUNT.incrementAndGet();
  private final String name = "streambox-" + number;
  private final ResultWatch watch = new ResultWatch();

  /** Ends the wait before a restart. */
  private final CountDownLatch stopping = new CountDownLatch(1);

  private final CountDownLatch ended = new CountDownLatch(1);
  private final ExitHook onExit = new ExitHook(name + "-exit", this::suspend, ended);
  private final Monitor monitor;
  private final JobPage.@Nullable Listing listing;

  private volatile @Nullable Error fatal;

  // Guarded by this.
  private Attempt attempt;
  private State verdict = State.RUNNING;
  private @Nullable Throwable failure;
  private boolean isCancelled;
  private boolean isDraining;
  private boolean isSuspending;
  private final Deque<JobStatus.Failure> errors = new ArrayDeque<>();

  private Job(
      JobSettings settings, Origin origin, Attempts attempts, JobPage.@Nullable Listing listing) {
    this.settings = settings;
    this.origin = origin;
    this.attempts = attempts;
    this.listing = listing;
    this.attempt = attempts.next(origin, name);
    this.monitor = new Monitor(attempt, origin.taken);
  }

  /**
   * Throws whatever keeps the first attempt from being made. Otherwise it takes over the listing.
   */
  static Job start(
      JobSettings settings,
      Supplier<Stored.Connectors> connectors,
      Attempts attempts,
      JobPage.@Nullable Listing listing) {
    MetricsEnvironment.setMetricsSupported(true);
    Origin origin = new Origin(settings.recovery(), connectors);
    Job job;
    try {
      job = new Job(settings, origin, attempts, listing);
    } catch (RuntimeException | Error e) {
      origin.close();
      throw e;
    }
    if (settings.recovery().takesCheckpoints()) {
      job.onExit.register();
    }
    if (settings.recovery().beginsDraining()) {
      job.beginDraining();
    }
    if (listing != null) {
      listing.show(job);
    }
    job.monitor.start(job.name + "-monitor", job::failFatally);
    ControlSocket control = job.openControl();
    Thread supervisor = new Thread(() -> job.supervise(control), job.name);
    supervisor.setDaemon(false);
    supervisor.start();
    return job;
  }

  private synchronized Attempt current() {
    return attempt;
  }

  private @Nullable ControlSocket openControl() {
    try {
      return new ControlSocket(this, settings, number);
    } catch (IOException | LinkageError e) {
      LOG.warn("The streambox command will not find this job: {}", e.toString());
      return null;
    }
  }

  /** For an Error on one of the job's threads that runs no task. */
  void failFatally(Error error) {
    fatal = error;
    stopping.countDown();
    current().fail(error);
  }

  /** Whatever is thrown, even with no heap left, the job gets a verdict and its waiters return. */
  private void supervise(@Nullable ControlSocket control) {
    Throwable cause = null;
    try {
      cause = runAttempts();
    } catch (Throwable e) {
      cause = e;
      current().fail(e);
    }
    try {
      cleanUp(cause);
    } catch (Throwable e) {
      cause = cause != null ? cause : e;
    }
    try {
      end(cause, control);
    } finally {
      if (cause != null) {
        watch.reportIfUnwatched(cause);
      }
    }
  }

  /** Returns why the last one failed, if it did. */
  private @Nullable Throwable runAttempts() {
    RestartStrategy strategy = new RestartStrategy(settings.recovery());
    Throwable cause = current().run();
    for (Attempt judged = null; cause != null && canRetry(); ) {
      // A restart may fail before it has an attempt of its own.
      boolean wasHealthy = !current().equals(judged) && current().snapshots.wasHealthy();
      judged = current();
      long nowMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
      OptionalLong delay =
          strategy.delayMillisAfter(
              new RestartStrategy.Failure(cause, wasHealthy, position(), nowMillis));
      if (delay.isEmpty()) {
        break;
      }
      noteError(cause);
      LOG.warn(
          "{}. Restarting in {} ms",
          JobFailedException.of(cause).getMessage(),
          delay.getAsLong(),
          cause);
      boolean isStopped =
          Uninterruptibles.awaitUninterruptibly(stopping, delay.getAsLong(), TimeUnit.MILLISECONDS);
      cause = isStopped ? fatal : restart();
    }
    return cause;
  }

  /** Where in its input the next attempt would begin, or null at the start. */
  private @Nullable Object position() {
    StoredSnapshot checkpoint = origin.checkpoint();
    List<Node> nodes = current().plan.enginePlan().getNodesList();
    return checkpoint == null
        ? null
        : checkpoint.positionOf(
            node ->
                node < nodes.size()
                    && (nodes.get(node).getInputsCount() == 0
                        || nodes.get(node).getStage().getSplittable()));
  }

  private synchronized void noteError(Throwable cause) {
    JobFailedException thrown = JobFailedException.of(cause);
    errors.add(
        JobStatus.Failure.of(
            thrown.getMessage(), Objects.requireNonNullElse(thrown.getCause(), cause)));
    if (errors.size() > MAX_ERRORS_KEPT) {
      errors.removeFirst();
    }
  }

  /** An attempt that was left behind might yet publish a checkpoint beside the next one's. */
  private synchronized boolean canRetry() {
    return !isSuspending && !attempt.snapshots.isSuspending() && attempt.hasReleasedAll();
  }

  /** Returns why it failed, if it did. */
  private @Nullable Throwable restart() {
    Attempt next;
    try {
      next = attempts.next(origin, name);
    } catch (RuntimeException | LinkageError e) {
      return e;
    }
    monitor.noteRestart(next);
    synchronized (this) {
      attempt = next;
      Error meanwhile = fatal;
      if (meanwhile != null) {
        next.fail(meanwhile);
      } else if (isCancelled || isSuspending) {
        next.cancel();
      } else if (isDraining) {
        next.drain();
      }
    }
    return next.run();
  }

  private void cleanUp(@Nullable Throwable cause) {
    try (origin) {
      monitor.stop();
      Attempt last = current();
      boolean hasSnapshots = origin.folder != null || !origin.taken.summary().latest().isEmpty();
      last.plan
          .temporaryFolders()
          .forEach(folder -> folder.remove(hasSnapshots && !last.hasFinished()));
    }
    onExit.unregister();
    if (cause != null) {
      noteError(cause);
      JobFailedException thrown = JobFailedException.of(cause);
      LOG.error(thrown.getMessage(), thrown.getCause());
    }
  }

  private void end(@Nullable Throwable cause, @Nullable ControlSocket control) {
    synchronized (this) {
      failure = cause;
      verdict = cause != null ? State.FAILED : attempt.hasFinished() ? State.DONE : State.CANCELLED;
    }
    try {
      if (listing != null) {
        listing.close();
      }
    } finally {
      ended.countDown();
    }
    try {
      if (control != null) {
        control.close();
      }
    } catch (IOException e) {
      LOG.warn("Could not remove the job's control socket", e);
    }
  }

  /** Of a long job, if standard error is a terminal. */
  public void showProgress() {
    monitor.showProgressOnTerminal();
  }

  @Override
  public JobStatus status() {
    String state;
    List<JobStatus.Failure> latestErrors;
    synchronized (this) {
      state = describeState();
      latestErrors = List.copyOf(errors);
    }
    return new JobStatus(
        settings.jobName(),
        state,
        monitor.describe(),
        UserMetric.listOf(metrics().allMetrics()),
        latestErrors);
  }

  private synchronized String describeState() {
    if (verdict != State.RUNNING) {
      return verdict.name();
    } else if (isCancelled) {
      return "CANCELLING";
    } else if (attempt.hasFailed()) {
      return "FAILING";
    }
    return isDraining ? "DRAINING" : "RUNNING";
  }

  private synchronized void suspend() {
    isSuspending = true;
    stopping.countDown();
    attempt.snapshots.suspend();
  }

  @Override
  public synchronized void beginDraining() {
    isDraining = true;
    attempt.drain();
  }

  @Override
  public CompletableFuture<Path> savepoint(Path parent, boolean stops) {
    return current().snapshots.requestSavepoint(parent, stops);
  }

  @Override
  public synchronized State getState() {
    watch.noteWatched();
    return verdict;
  }

  @Override
  public synchronized void beginCancelling() {
    isCancelled = true;
    stopping.countDown();
    attempt.cancel();
  }

  /** Returns once the job's DoFns have been torn down and its readers closed. */
  @Override
  public State cancel() {
    beginCancelling();
    watch.await(ended, Long.MAX_VALUE);
    return getState();
  }

  @Override
  public State waitUntilFinish() {
    watch.await(ended, Long.MAX_VALUE);
    return result();
  }

  /** As Beam specifies: null on a timeout, and a duration under a millisecond means no limit. */
  @Override
  public @Nullable State waitUntilFinish(Duration duration) {
    return watch.await(ended, duration.getMillis() < 1 ? Long.MAX_VALUE : duration.getMillis())
        ? result()
        : null;
  }

  /** Unlike {@link #waitUntilFinish}, it does not count as the program's having looked. */
  State awaitEnd() {
    Uninterruptibles.awaitUninterruptibly(ended);
    return result();
  }

  private synchronized State result() {
    if (failure != null) {
      throw JobFailedException.of(failure);
    }
    return verdict;
  }

  /**
   * Each query sees the latest attempt's latest values. They count as committed once their task has
   * completed.
   */
  @Override
  public MetricResults metrics() {
    return new MetricResults() {
      @Override
      public MetricQueryResults queryMetrics(MetricsFilter filter) {
        return current().metrics().queryMetrics(filter);
      }
    };
  }

  @Override
  public JobApi.MetricResults portableMetrics() {
    return current()
        .withMetrics(
            (attempted, committed) ->
                JobApi.MetricResults.newBuilder()
                    .addAllAttempted(attempted.getMonitoringInfos())
                    .addAllCommitted(committed.getMonitoringInfos())
                    .build());
  }
}
