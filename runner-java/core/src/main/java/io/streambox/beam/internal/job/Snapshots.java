package io.streambox.beam.internal.job;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.Uninterruptibles;
import io.streambox.beam.internal.access.PrivateFiles;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Page;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.Recovery;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.snapshot.CheckpointFolder;
import io.streambox.beam.internal.snapshot.Disk;
import io.streambox.beam.internal.snapshot.Restoration;
import io.streambox.beam.internal.snapshot.SnapshotWriter;
import io.streambox.beam.internal.snapshot.StoredSnapshot;
import io.streambox.beam.internal.threads.Daemons;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes one attempt's checkpoints and savepoints, and restores it. A thread of its own writes them,
 * and then acknowledges the input that they cover. Without checkpoints it acknowledges the input
 * that has gone all the way through the job. Thread-safe.
 */
final class Snapshots {
  private static final Logger LOG = LoggerFactory.getLogger(Snapshots.class);

  private static final long SETTLING_POLL_MILLIS = 50;
  private static final long OVERDUE_MILLIS = 20_000;

  /** A checkpoint this long after the restore shows that its restart has worked. */
  private static final long HEALTHY_AFTER_MILLIS = 5000;

  /** The engine asks again at once for a checkpoint that it cannot go on without. */
  private static final long LONGEST_PAUSE_AFTER_FAILURE_MILLIS = 1000;

  /** {@code done} gets the savepoint's own folder, which is made in {@code parent}. */
  private record Savepoint(Path parent, boolean stops, CompletableFuture<Path> done) {}

  private final Attempt attempt;
  private final Origin origin;
  private final @Nullable Restoration restoration;
  private final Disk disk = new Disk();
  private final ExecutorService writer;

  private final Finalizers finalizers = new Finalizers();

  // Guarded by this.
  private @Nullable Savepoint savepoint;
  private boolean isSuspending;
  private boolean isClosed;
  private boolean awaitsCheckpoint;
  private boolean needsFullSnapshot;
  private long dueNanos;

  // The supervisor's.
  private long nextSettlingPollMillis;
  private long warnAtMillis;

  // The writer's.
  private Map<Long, Stored.Manifest.StateHandle> lastStateHandles = Map.of();
  private long failuresInARow;

  private volatile long restoredAtMillis;
  private volatile boolean wasHealthy;

  Snapshots(Attempt attempt, Origin origin, @Nullable Restoration restoration, String name) {
    this.attempt = attempt;
    this.origin = origin;
    this.restoration = restoration;
    this.writer = Executors.newSingleThreadExecutor(Daemons.named(name + "-snapshots"));
    this.dueNanos = System.nanoTime() + intervalNanos();
  }

  private long intervalNanos() {
    return TimeUnit.MILLISECONDS.toNanos(attempt.settings.recovery().intervalMillis());
  }

  /** Called often. */
  void requestCheckpointIfDue() {
    int flags;
    warnIfOverdue();
    synchronized (this) {
      if (origin.folder == null || awaitsCheckpoint || System.nanoTime() - dueNanos < 0) {
        return;
      }
      awaitsCheckpoint = true;
      warnAtMillis = attempt.clock.deadlineIn(OVERDUE_MILLIS);
      dueNanos = System.nanoTime() + intervalNanos();
      flags = needsFullSnapshot ? Task.FULL_SNAPSHOT : 0;
    }
    attempt.withEngine(engine -> engine.requestSnapshot(flags));
  }

  private void warnIfOverdue() {
    synchronized (this) {
      if (!awaitsCheckpoint || attempt.clock.millis() < warnAtMillis) {
        return;
      }
    }
    warnAtMillis = Long.MAX_VALUE;
    LOG.warn(
        "A checkpoint has not been taken after {} s. It waits for any element that a step is at, such as a whole file. Running now: {}",
        TimeUnit.MILLISECONDS.toSeconds(OVERDUE_MILLIS),
        new TreeSet<>(attempt.workers.stepsRunning().values()));
  }

  CompletableFuture<Path> requestSavepoint(Path parent, boolean stops) {
    Savepoint wanted = new Savepoint(parent, stops, new CompletableFuture<>());
    synchronized (this) {
      if (isClosed || savepoint != null) {
        return CompletableFuture.failedFuture(
            new IllegalStateException(
                isClosed ? "The job is not running" : "Another savepoint is being taken"));
      }
      savepoint = wanted;
    }
    attempt.withEngine(
        engine -> engine.requestSnapshot(Task.FULL_SNAPSHOT | (stops ? Task.HALTS : 0)));
    return wanted.done;
  }

  /** Takes a last checkpoint, and cancels the job before it can do any more. */
  void suspend() {
    synchronized (this) {
      isSuspending = true;
    }
    attempt.withEngine(engine -> engine.requestSnapshot(Task.HALTS));
  }

  /** Whether it is to end at its next checkpoint, as after a savepoint that stops it. */
  synchronized boolean isSuspending() {
    return isSuspending;
  }

  /** Whether the attempt ran for a while, and then took a checkpoint. */
  boolean wasHealthy() {
    return wasHealthy;
  }

  /** Must be called before the task completes, so that the next snapshot is sure to cover it. */
  void acknowledgeLater(int node, Task task, Runnable finalizer) {
    finalizers.add(node, task.id(), finalizer);
  }

  /** Called often, by one thread. */
  void acknowledgeWhatHasSettled() {
    if (origin.folder != null
        || finalizers.isEmpty()
        || attempt.clock.millis() < nextSettlingPollMillis) {
      return;
    }
    nextSettlingPollMillis = attempt.clock.deadlineIn(SETTLING_POLL_MILLIS);
    attempt.withEngine(
        engine -> {
          var unused = acknowledge(finalizers.takeSettled(engine.status()));
        });
  }

  /** For each thread that finds the job finished. Returns once nothing is left to acknowledge. */
  void acknowledgeTheRest() {
    if (origin.folder == null) {
      Futures.getUnchecked(acknowledge(finalizers.takeAll()));
    }
  }

  private Future<?> acknowledge(List<Runnable> safe) {
    return inWriter(() -> safe.forEach(Runnable::run));
  }

  private Future<?> inWriter(Runnable work) {
    return writer.submit(
        () -> {
          try {
            work.run();
          } catch (Throwable e) {
            attempt.fail(e);
          }
        });
  }

  void restore(Task task) {
    Restoration from = Objects.requireNonNull(restoration);
    try {
      for (Map.Entry<Integer, Stored.Manifest.Part> part : from.parts().entrySet()) {
        if (part.getValue().hasSource()) {
          attempt.plan.sourceAt(part.getKey()).restore(part.getValue().getSource());
        }
        for (Stored.Manifest.StateHandle stateHandle : part.getValue().getStateHandlesList()) {
          attempt.checkNotStopped();
          from.snapshot()
              .readFrames(
                  stateHandle, frames -> attempt.engine.restore(task, part.getKey(), frames));
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Could not restore " + from.snapshot().file(), e);
    }
    restoredAtMillis = attempt.clock.millis();
    attempt.engine.complete(task, Outcome.NONE);
  }

  /** Notes where the sources are while the job is frozen, and leaves the rest to the writer. */
  void take(Task task) {
    Stored.Manifest.Builder manifest =
        Stored.Manifest.newBuilder()
            .setBeganFrom(origin.beganFrom())
            .setTakenAt(System.currentTimeMillis())
            .setKeyGroups(attempt.settings.keyGroups())
            .setWasDraining(task.has(Task.DRAINS))
            .setHadFinished(task.has(Task.ENDS_JOB))
            .setConnectors(origin.connectors.get())
            .addAllParts(attempt.plan.parts().get());
    for (int node = 0; node < manifest.getPartsCount(); node++) {
      if (attempt.plan.enginePlan().getNodes(node).hasSource()) {
        int source = node;
        Stored.SourcePosition position =
            attempt.plan.sourceAt(node).position(mark -> acknowledgeLater(source, task, mark));
        if (position != null) {
          manifest.getPartsBuilder(node).setSource(position).setHasState(true);
        }
      }
    }
    Savepoint wanted;
    synchronized (this) {
      // One that stops the job must wait for a snapshot that has halted it.
      boolean isForSavepoint =
          savepoint != null
              && task.has(Task.FULL_SNAPSHOT)
              && (!savepoint.stops || task.has(Task.HALTS));
      wanted = isForSavepoint ? savepoint : null;
    }
    // A crash would go back to the last checkpoint, and not to a savepoint.
    if (wanted == null) {
      finalizers.markCovered();
    }
    boolean showsHealth = attempt.clock.millis() - restoredAtMillis >= HEALTHY_AFTER_MILLIS;
    Page first = attempt.engine.readSnapshot(task);
    var unused =
        inWriter(
            () -> {
              if (wanted != null) {
                writeSavepoint(task, first, manifest, wanted);
              } else {
                writeCheckpoint(task, first, manifest, showsHealth);
              }
            });
  }

  private void writeCheckpoint(
      Task task, Page first, Stored.Manifest.Builder manifest, boolean showsHealth) {
    CheckpointFolder folder = Objects.requireNonNull(origin.folder);
    boolean isWasteful;
    try (SnapshotWriter out =
        new SnapshotWriter(disk, folder.path, folder.nextNumber(), manifest, lastStateHandles)) {
      StoredSnapshot published = write(task, first, out);
      LOG.debug("Took the checkpoint {}", published.file());
      lastStateHandles = out.stateHandles();
      origin.noteCheckpoint(published);
      folder.add(published);
      origin.taken.add(published, false);
      isWasteful = folder.isWasteful();
    } catch (IOException e) {
      tolerate(
          task,
          new UncheckedIOException(
              "Could not write a checkpoint in " + folder.path + ": " + Origin.describe(e), e));
      return;
    }
    failuresInARow = 0;
    wasHealthy |= showsHealth;
    finalizers.takeCovered().forEach(Runnable::run);
    boolean stops;
    synchronized (this) {
      awaitsCheckpoint = false;
      needsFullSnapshot = isWasteful;
      stops = isSuspending && task.has(Task.HALTS);
    }
    if (stops) {
      attempt.cancel();
    } else {
      attempt.engine.complete(task, Outcome.STORED);
    }
  }

  /** What a failed checkpoint would have acknowledged waits for the next, which is a whole one. */
  private void tolerate(Task task, UncheckedIOException failure) {
    Recovery flags = attempt.settings.recovery();
    attempt.checkNotStopped();
    if (++failuresInARow > flags.tolerableCheckpointFailures() || task.has(Task.HALTS)) {
      throw failure;
    }
    LOG.warn("{}. The job goes on, and will try again", failure.getMessage());
    LockSupport.parkNanos(
        TimeUnit.MILLISECONDS.toNanos(
            Math.min(flags.intervalMillis(), LONGEST_PAUSE_AFTER_FAILURE_MILLIS)));
    synchronized (this) {
      awaitsCheckpoint = false;
    }
    attempt.engine.complete(task, Outcome.NONE);
  }

  /** If it fails, the job goes on. */
  private void writeSavepoint(
      Task task, Page first, Stored.Manifest.Builder manifest, Savepoint wanted) {
    String id = UUID.randomUUID().toString();
    Path folder = wanted.parent.resolve("savepoint-" + id.substring(0, id.indexOf('-')));
    IOException failure = null;
    try (SnapshotWriter out =
        new SnapshotWriter(disk, PrivateFiles.createFolder(folder), 1, manifest, Map.of())) {
      origin.taken.add(write(task, first, out), true);
    } catch (IOException e) {
      failure =
          new IOException(
              "Could not write a savepoint in " + wanted.parent + ": " + Origin.describe(e), e);
      folder.toFile().delete();
    }
    if (failure == null && wanted.stops && origin.folder == null) {
      finalizers.takeAll().forEach(Runnable::run);
    }
    boolean suspends;
    synchronized (this) {
      savepoint = null;
      // It may have taken the place of one that was asked for.
      awaitsCheckpoint = false;
      // Only a checkpoint can acknowledge the input of a job that takes them.
      isSuspending |= failure == null && wanted.stops;
      suspends = isSuspending && origin.folder != null;
    }
    if (failure == null) {
      wanted.done.complete(folder);
    } else {
      wanted.done.completeExceptionally(failure);
    }
    if (failure == null && wanted.stops && !suspends) {
      attempt.cancel();
      return;
    } else if (suspends) {
      attempt.engine.requestSnapshot(Task.HALTS);
    }
    attempt.engine.complete(task, Outcome.NONE);
  }

  private StoredSnapshot write(Task task, Page first, SnapshotWriter out) throws IOException {
    for (Page page = first; ; page = attempt.engine.nextPage(task, page)) {
      attempt.checkNotStopped();
      out.add(ByteBuffer.wrap(page.bytes()).position(page.offset()));
      if (page.nextCursor() == 0) {
        return out.publish();
      }
    }
  }

  /** Returns once the writer has done with the engine. */
  void close() {
    writer.shutdownNow();
    Uninterruptibles.awaitTerminationUninterruptibly(writer);
  }

  /** Once the attempt has ended, even if its threads have not. */
  synchronized void refuseSavepoints() {
    isClosed = true;
    if (savepoint != null) {
      savepoint.done.completeExceptionally(
          new IllegalStateException("The job stopped before its savepoint was taken"));
    }
  }
}
