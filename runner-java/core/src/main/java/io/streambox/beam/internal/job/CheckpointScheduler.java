package io.streambox.beam.internal.job;

import io.streambox.beam.internal.engine.Task;
import java.nio.file.Path;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides when an embedded attempt takes a snapshot: at each checkpoint interval, when the user
 * asks for a savepoint, and before the process exits. Thread-safe.
 */
final class CheckpointScheduler {
  private static final Logger LOG = LoggerFactory.getLogger(CheckpointScheduler.class);
  private static final long OVERDUE_MILLIS = 20_000;

  /**
   * A user's request for a savepoint.
   *
   * @param stops whether the job is to stop once the savepoint has been written
   * @param result gets the savepoint's own folder, which is made in {@code parent}
   */
  record SavepointRequest(Path parent, boolean stops, CompletableFuture<Path> result) {}

  private final Attempt attempt;
  private final boolean takesCheckpoints;
  private final long intervalNanos;

  // Guarded by this.
  private @Nullable SavepointRequest savepoint;
  private boolean isSuspending;
  private boolean refusesSavepoints;
  private boolean awaitsCheckpoint;
  private boolean needsFullSnapshot;
  private long dueNanos;

  /** When to warn that a checkpoint is overdue. Only the job's supervisor thread uses this. */
  private long warnAtMillis;

  CheckpointScheduler(Attempt attempt) {
    this.attempt = attempt;
    this.takesCheckpoints = attempt.settings.recovery().folder() != null;
    this.intervalNanos =
        TimeUnit.MILLISECONDS.toNanos(attempt.settings.recovery().intervalMillis());
    this.dueNanos = System.nanoTime() + intervalNanos;
  }

  /**
   * Asks the engine for a checkpoint if one is due and none is pending. The job's supervisor thread
   * calls this at every tick of the attempt's clock.
   */
  void requestCheckpointIfDue() {
    warnIfOverdue();
    int flags;
    synchronized (this) {
      if (!takesCheckpoints || awaitsCheckpoint || System.nanoTime() - dueNanos < 0) {
        return;
      }
      awaitsCheckpoint = true;
      warnAtMillis = attempt.clock.deadlineIn(OVERDUE_MILLIS);
      dueNanos = System.nanoTime() + intervalNanos;
      flags = needsFullSnapshot ? Task.FULL_SNAPSHOT : 0;
    }
    attempt.withEngine(engine -> engine.requestSnapshot(flags));
  }

  private void warnIfOverdue() {
    synchronized (this) {
      // An attempt that has been stopped has an expired clock, which is past every deadline.
      if (!awaitsCheckpoint
          || attempt.clock.hasExpired()
          || attempt.clock.millis() < warnAtMillis) {
        return;
      }
    }
    warnAtMillis = Long.MAX_VALUE;
    LOG.warn(
        "A checkpoint has not been taken after {} s. It waits for any element that a step is at, such as a whole file. Running now: {}",
        TimeUnit.MILLISECONDS.toSeconds(OVERDUE_MILLIS),
        new TreeSet<>(attempt.threads.stepsRunning().values()));
  }

  CompletableFuture<Path> requestSavepoint(Path parent, boolean stops) {
    SavepointRequest request = new SavepointRequest(parent, stops, new CompletableFuture<>());
    synchronized (this) {
      if (refusesSavepoints || savepoint != null) {
        return CompletableFuture.failedFuture(
            new IllegalStateException(
                refusesSavepoints ? "The job is not running" : "Another savepoint is being taken"));
      }
      savepoint = request;
    }
    attempt.withEngine(
        engine -> engine.requestSnapshot(Task.FULL_SNAPSHOT | (stops ? Task.KEEPS_PAUSED : 0)));
    return request.result;
  }

  /**
   * Asks for a last checkpoint, after which the attempt is cancelled without processing any more
   * records.
   */
  void suspend() {
    synchronized (this) {
      isSuspending = true;
    }
    attempt.withEngine(engine -> engine.requestSnapshot(Task.KEEPS_PAUSED));
  }

  /** Whether the attempt is to end at its next checkpoint, as after a savepoint that stops it. */
  synchronized boolean isSuspending() {
    return isSuspending;
  }

  /**
   * Returns the savepoint that a snapshot task can serve, or null if the task is a checkpoint's. A
   * savepoint needs a full snapshot, and one that stops the job needs the job to stay paused.
   */
  synchronized @Nullable SavepointRequest savepointFor(Task task) {
    return savepoint != null
            && task.has(Task.FULL_SNAPSHOT)
            && (!savepoint.stops || task.has(Task.KEEPS_PAUSED))
        ? savepoint
        : null;
  }

  /**
   * Allows the next checkpoint, which is a full one if {@code needsCompaction}, that is, if the
   * checkpoint files are mostly obsolete data.
   */
  synchronized void onCheckpointStored(boolean needsCompaction) {
    awaitsCheckpoint = false;
    needsFullSnapshot = needsCompaction;
  }

  synchronized void onCheckpointFailed() {
    awaitsCheckpoint = false;
  }

  /**
   * Allows the next savepoint. Returns whether a last checkpoint must follow, which is so when a
   * job with checkpoints is stopping, because only a checkpoint can acknowledge its input.
   *
   * @param stops whether the savepoint was written, and is one that stops the job
   */
  synchronized boolean onSavepointEnded(boolean stops) {
    savepoint = null;
    // The engine may have merged a request for a checkpoint into this snapshot.
    awaitsCheckpoint = false;
    isSuspending |= stops;
    return isSuspending && takesCheckpoints;
  }

  /**
   * Fails the pending savepoint and all later ones. It is called once the attempt has ended,
   * although some of its threads may still be running.
   */
  synchronized void refuseSavepoints() {
    refusesSavepoints = true;
    if (savepoint != null) {
      savepoint.result.completeExceptionally(
          new IllegalStateException("The job stopped before its savepoint was taken"));
    }
  }
}
