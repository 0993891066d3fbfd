package io.streambox.beam.internal.job;

import com.google.common.base.Suppliers;
import io.streambox.beam.internal.beam.job.JobMetrics;
import io.streambox.beam.internal.beam.job.SubmittedPipeline;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.page.JobPage;
import io.streambox.beam.internal.page.WatchedJob;
import io.streambox.beam.internal.status.JobStatus;
import io.streambox.beam.internal.status.UserMetric;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.apache.beam.sdk.metrics.MetricsEnvironment;
import org.joda.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A job that runs in this process, as the user's program, the job's web page and the {@code
 * streambox} command see it. It owns what outlasts each attempt, and a supervisor thread, which
 * runs the attempts and keeps the JVM alive until the job has ended. Thread-safe.
 */
public final class Job implements RunningJob, WatchedJob {
  private static final Logger LOG = LoggerFactory.getLogger(Job.class);
  private static final AtomicInteger JOB_COUNT = new AtomicInteger();

  private final int number = JOB_COUNT.incrementAndGet();
  private final String name = "streambox-" + number;
  private final JobResult result = new JobResult();
  private final FailureLog failures = new FailureLog();
  private final JobSettings settings;
  private final RecoverySource recovery;
  private final AttemptRunner attempts;
  private final ExitHook onExit;
  private final Monitor monitor;
  private final JobPage.@Nullable Listing listing;

  private Job(
      SubmittedPipeline pipeline,
      JobSettings settings,
      RecoverySource recovery,
      Consumer<String> explanations,
      JobPage.@Nullable Listing listing) {
    this.settings = settings;
    this.recovery = recovery;
    this.listing = listing;
    AttemptFactory factory = new AttemptFactory(pipeline, settings, recovery, name, explanations);
    this.attempts = new AttemptRunner(factory::create, recovery, failures);
    this.onExit = new ExitHook(name + "-exit", attempts::suspend, result);
    this.monitor = new Monitor(attempts.current(), recovery.snapshotLog);
  }

  /**
   * Starts a job, or throws whatever prevents its first attempt from being created. {@code
   * explanations} takes the text of {@code --streamboxExplain}. A job that starts closes {@code
   * listing}, its entry on the job page, when it ends.
   */
  static Job start(
      SubmittedPipeline pipeline,
      JobSettings settings,
      Consumer<String> explanations,
      JobPage.@Nullable Listing listing) {
    MetricsEnvironment.setMetricsSupported(true);
    RecoverySource recovery =
        new RecoverySource(settings.recovery(), Suppliers.memoize(pipeline::connectors));
    Job job;
    try {
      job = new Job(pipeline, settings, recovery, explanations, listing);
    } catch (RuntimeException | Error e) {
      recovery.close();
      throw e;
    }
    job.startThreads();
    return job;
  }

  private void startThreads() {
    if (settings.recovery().takesCheckpoints()) {
      onExit.register();
    }
    if (settings.recovery().beginsDraining()) {
      beginDraining();
    }
    if (listing != null) {
      listing.show(this);
    }
    monitor.start(name + "-monitor", this::failFatally);
    ControlSocket control = openControlSocket();
    Thread supervisor = new Thread(() -> supervise(control), name);
    supervisor.setDaemon(false);
    supervisor.start();
  }

  private @Nullable ControlSocket openControlSocket() {
    try {
      return new ControlSocket(this, settings, number);
    } catch (IOException | LinkageError e) {
      LOG.warn("The streambox command will not find this job: {}", e.toString());
      return null;
    }
  }

  /** Fails the job with no restart. This is for an Error on a thread that runs no task. */
  void failFatally(Error error) {
    attempts.failFatally(error);
  }

  /**
   * Runs the attempts and then cleans up, on the supervisor thread. Whatever is thrown, even with
   * no heap left, the job gets a result and the threads that wait for it return.
   */
  private void supervise(@Nullable ControlSocket control) {
    Throwable cause = null;
    try {
      cause = attempts.run(monitor::onRestart);
    } catch (Throwable e) {
      cause = e;
      attempts.current().fail(e);
    }
    try {
      cleanUp(cause);
    } catch (Throwable e) {
      cause = cause != null ? cause : e;
    }
    try {
      end(cause, control);
    } finally {
      result.reportUnobservedFailure();
    }
  }

  private void cleanUp(@Nullable Throwable cause) {
    try (recovery) {
      monitor.stop();
      Attempt last = attempts.current();
      boolean hasSnapshots =
          recovery.folder != null || !recovery.snapshotLog.summary().latest().isEmpty();
      boolean keepsFilesForResuming = hasSnapshots && !last.hasFinished();
      // The file sinks' temporary folders are removed, except that a folder that still has files is
      // kept for a job that may be resumed.
      last.plan.temporaryFolders().forEach(folder -> folder.cleanUp(keepsFilesForResuming));
    }
    onExit.unregister();
    if (cause != null) {
      failures.addLast(cause);
    }
  }

  private void end(@Nullable Throwable cause, @Nullable ControlSocket control) {
    State stateUnlessFailed = attempts.current().hasFinished() ? State.DONE : State.CANCELLED;
    result.set(cause != null ? State.FAILED : stateUnlessFailed, cause);
    try {
      if (listing != null) {
        listing.close();
      }
    } finally {
      // Only this releases the threads that wait for the result.
      result.markEnded();
    }
    try {
      if (control != null) {
        control.close();
      }
    } catch (IOException e) {
      LOG.warn("Could not remove the job's control socket", e);
    }
  }

  /** Shows a progress line once the job has run for a while, if standard error is a terminal. */
  public void showProgress() {
    monitor.showProgressOnTerminal();
  }

  @Override
  public JobStatus status() {
    // The state is read first, so that a FAILED status always lists its failure. This reading is
    // "unobserved": it does not count as the user's program having seen the result.
    State state = result.stateUnobserved();
    return new JobStatus(
        settings.jobName(),
        state == State.RUNNING ? attempts.describeState() : state.name(),
        monitor.describe(),
        UserMetric.listOf(metrics().allMetrics()),
        failures.latest());
  }

  @Override
  public void beginDraining() {
    attempts.drain();
  }

  @Override
  public void beginCancelling() {
    attempts.cancel();
  }

  @Override
  public CompletableFuture<Path> savepoint(Path parent, boolean stops) {
    return attempts.current().scheduler.requestSavepoint(parent, stops);
  }

  @Override
  public State getState() {
    return result.observeState();
  }

  /** Returns once the job's DoFns have been torn down and its readers closed. */
  @Override
  public State cancel() {
    beginCancelling();
    return result.awaitFinalState();
  }

  @Override
  public State waitUntilFinish() {
    return result.waitUntilFinish();
  }

  @Override
  public @Nullable State waitUntilFinish(Duration duration) {
    return result.waitUntilFinish(duration);
  }

  /**
   * Waits like {@link #waitUntilFinish()}, but does not count as the user's program having seen the
   * result. A failure that the program never sees is therefore still reported at exit.
   */
  State awaitEnd() {
    return result.waitUntilFinishUnobserved();
  }

  /** Returns the latest attempt's metrics. A value is committed once its task has completed. */
  @Override
  public JobMetrics currentMetrics() {
    return attempts.current().metrics();
  }
}
