package io.streambox.beam.internal.job;

import com.google.common.util.concurrent.Uninterruptibles;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.snapshot.StoredSnapshot;
import io.streambox.beam.internal.status.JobStatus;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs one attempt of a job after another, each from the last checkpoint, until one ends without
 * failing or the {@link RestartStrategy} gives up. It remembers requests to cancel, drain or
 * suspend the job, so that they also reach an attempt that starts later. To suspend a job is to
 * cancel it after a last checkpoint. Thread-safe.
 */
final class AttemptRunner {
  private static final Logger LOG = LoggerFactory.getLogger(AttemptRunner.class);

  private static final long MAX_RELEASE_MILLIS = TimeUnit.MINUTES.toMillis(5);

  private final Supplier<Attempt> newAttempt;
  private final RecoverySource recovery;
  private final RestartStrategy strategy;
  private final FailureLog failures;

  /** Counted down when the job is asked to stop, which cuts short the delay before a restart. */
  private final CountDownLatch stopping = new CountDownLatch(1);

  /** The error that {@link #failFatally} was given, if any. */
  private volatile @Nullable Error fatal;

  /** The last attempt whose failure the strategy was told of. Only {@link #run} uses this. */
  private @Nullable Attempt lastFailed;

  // Guarded by this.
  private Attempt attempt;
  private boolean isCancelled;
  private boolean isDraining;
  private boolean isSuspending;

  /** Makes the first attempt, and throws whatever prevents that. */
  AttemptRunner(Supplier<Attempt> newAttempt, RecoverySource recovery, FailureLog failures) {
    this.newAttempt = newAttempt;
    this.recovery = recovery;
    this.failures = failures;
    this.attempt = newAttempt.get();
    this.strategy = new RestartStrategy(attempt.settings.recovery());
  }

  synchronized Attempt current() {
    return attempt;
  }

  /**
   * Runs the attempts on the calling thread. Returns why the last one failed, or null.
   *
   * @param onRestart is given each attempt after the first, before it starts
   */
  @Nullable Throwable run(Consumer<Attempt> onRestart) {
    Throwable cause = current().run();
    while (cause != null && canRestart()) {
      OptionalLong delay = delayMillisAfter(cause);
      if (delay.isEmpty() || !awaitRelease()) {
        break;
      }
      failures.add(cause);
      JobFailedException thrown = JobFailedException.of(cause);
      LOG.warn(
          thrown.getMessage() + ". Restarting in " + delay.getAsLong() + " ms",
          thrown.hasWholeReport() ? null : cause);
      if (Uninterruptibles.awaitUninterruptibly(
          stopping, delay.getAsLong(), TimeUnit.MILLISECONDS)) {
        return fatal;
      }
      cause = restart(onRestart);
    }
    return cause;
  }

  /** Counts the failure, and returns the delay before a restart, or nothing if there is none. */
  private OptionalLong delayMillisAfter(Throwable cause) {
    // An attempt was healthy if it ran for a while and then took a checkpoint. If a restart fails
    // before it has made a new attempt, the old attempt must not be counted as healthy again.
    boolean wasHealthy = !current().equals(lastFailed) && current().storage.wasHealthy();
    long nowMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
    OptionalLong delay =
        strategy.delayMillisAfter(
            new RestartStrategy.Failure(cause, wasHealthy, inputPosition(), nowMillis));
    if (delay.isEmpty() && lastFailed != null) {
      LOG.warn("Not restarting the job again. See --numberOfExecutionRetries");
    }
    lastFailed = current();
    return delay;
  }

  /** Returns where in the job's input the next attempt would begin, or null at the start. */
  private @Nullable Object inputPosition() {
    StoredSnapshot checkpoint = recovery.checkpoint();
    List<Node> nodes = current().plan.enginePlan().getNodesList();
    // The nodes that read input are the sources, which have no inputs, and the splittable DoFns.
    return checkpoint == null
        ? null
        : checkpoint.positionOf(
            node ->
                node < nodes.size()
                    && (nodes.get(node).getInputsCount() == 0
                        || nodes.get(node).getStage().getSplittable()));
  }

  /**
   * Waits for the failed attempt's threads to exit, since they might yet publish a checkpoint. In
   * an outage they are often in a call that ignores interrupts, until that times out. Returns false
   * if they outlast the wait, and true also if the job is asked to stop meanwhile.
   */
  private boolean awaitRelease() {
    if (stopping.getCount() == 0 || current().awaitRelease(MAX_RELEASE_MILLIS)) {
      return true;
    }
    LOG.error("Cannot restart the job, because its user code is still running");
    return false;
  }

  /** Ends the waits that come before a restart, now and later. */
  private void stopWaiting() {
    stopping.countDown();
    current().stopAwaitingRelease();
  }

  /** Whether a restart is allowed. It is not if the job is stopping at a snapshot. */
  private synchronized boolean canRestart() {
    return !isSuspending && !attempt.scheduler.isSuspending();
  }

  /** Makes and runs the next attempt. Returns why that failed, or null. */
  private @Nullable Throwable restart(Consumer<Attempt> onRestart) {
    Attempt next;
    try {
      next = newAttempt.get();
    } catch (RuntimeException | LinkageError e) {
      return e;
    }
    onRestart.accept(next);
    synchronized (this) {
      attempt = next;
      Error fatalDuringRestart = fatal;
      if (fatalDuringRestart != null) {
        next.fail(fatalDuringRestart);
      } else if (isCancelled || isSuspending) {
        next.cancel();
      } else if (isDraining) {
        next.drain();
      }
    }
    return next.run();
  }

  /** Fails the job with no restart. This is for an Error on a thread that runs no task. */
  void failFatally(Error error) {
    fatal = error;
    stopWaiting();
    current().fail(error);
  }

  /** Takes a last checkpoint, and then cancels the job. */
  synchronized void suspend() {
    isSuspending = true;
    stopWaiting();
    attempt.scheduler.suspend();
  }

  synchronized void drain() {
    isDraining = true;
    attempt.drain();
  }

  synchronized void cancel() {
    isCancelled = true;
    stopWaiting();
    attempt.cancel();
  }

  /** Returns the {@link JobStatus#state} of a job that has not ended. */
  synchronized String describeState() {
    if (isCancelled) {
      return "CANCELLING";
    } else if (attempt.hasFailed()) {
      return "FAILING";
    }
    return isDraining ? "DRAINING" : "RUNNING";
  }
}
