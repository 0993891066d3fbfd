package io.streambox.beam.internal.host;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.proto.EngineStatus;
import io.streambox.beam.internal.proto.Stored;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * Takes one engine through snapshots and restores, and decides when input may be acknowledged.
 * Acknowledgements are called finalizers: they are sources' checkpoint marks and DoFns' bundle
 * finalizers. Thread-safe.
 *
 * <p>A checkpoint has the same steps in both hosts:
 *
 * <ol>
 *   <li>The host triggers it with {@link Engine#requestSnapshot}, on a timer or at Flink's barrier.
 *   <li>The engine pauses the job and issues a snapshot task, for which the {@link TaskLoop} calls
 *       {@link #snapshot}. That collects the sources' positions, assigns the waiting finalizers to
 *       the checkpoint, and starts the {@link SnapshotStorage}'s writer.
 *   <li>Once the checkpoint is durable, the host calls {@link #notifyCheckpointComplete}.
 *   <li>Once the writer has finished or failed, the host calls {@link #completeSnapshot}.
 * </ol>
 */
public final class CheckpointCoordinator {
  /** The id of a snapshot that a crash would not go back to, and that so acknowledges nothing. */
  public static final long NO_CHECKPOINT = Long.MAX_VALUE;

  private final HostContext context;
  private final Supplier<List<Integer>> sources;
  private final SnapshotStorage storage;
  private final OutputTracking outputs;
  private final Finalizers finalizers = new Finalizers();
  private final AtomicLong lastCompletedId = new AtomicLong(Long.MIN_VALUE);

  /** {@code sources} gives the source nodes of the job's plan that this host is reading. */
  public CheckpointCoordinator(
      HostContext context,
      Supplier<List<Integer>> sources,
      SnapshotStorage storage,
      OutputTracking outputs) {
    this.context = context;
    this.sources = sources;
    this.storage = storage;
    this.outputs = outputs;
  }

  void restore(Task task) {
    storage.restore((node, frames) -> context.engine().restore(task, node, frames));
    context.engine().complete(task, Outcome.NONE);
  }

  void snapshot(Task task) {
    SnapshotStorage.Writer writer = storage.newWriter(task);
    writer.start(beginCheckpoint(writer.checkpointId(), task.id()));
  }

  /** Begins a checkpoint of an engine that has finished, which has only finalizers to cover. */
  public void snapshotFinished(long checkpointId) {
    var unused = beginCheckpoint(checkpointId, Long.MAX_VALUE);
  }

  /** Returns the sources' positions. Their checkpoint marks count as finalizers of the task. */
  private Map<Integer, Stored.SourcePosition> beginCheckpoint(long checkpointId, long taskId) {
    Map<Integer, Stored.SourcePosition> positions = new TreeMap<>();
    for (int node : sources.get()) {
      Stored.SourcePosition position =
          context.plan().sourceAt(node).position(mark -> finalizers.add(node, taskId, mark));
      if (position != null) {
        positions.put(node, position);
      }
    }
    if (checkpointId != NO_CHECKPOINT) {
      finalizers.assignTo(checkpointId);
    }
    return positions;
  }

  /** Runs the finalizers of this checkpoint, and those of earlier ones that never completed. */
  public void notifyCheckpointComplete(long checkpointId) {
    lastCompletedId.accumulateAndGet(checkpointId, Math::max);
    finalizers.takeCoveredBy(checkpointId).forEach(Runnable::run);
  }

  /** Whether this checkpoint, or a later one, is durable. */
  public boolean isComplete(long checkpointId) {
    return lastCompletedId.get() >= checkpointId;
  }

  /**
   * Lets the engine release what the snapshot holds. If the checkpoint is durable, the engine also
   * releases the rows that were waiting to become stable input.
   */
  public void completeSnapshot(Task task, long checkpointId) {
    context.engine().complete(task, isComplete(checkpointId) ? Outcome.STORED : Outcome.NONE);
  }

  /** Completes a stage's task, and runs the task's finalizers now or keeps them for later. */
  void completeStageTask(Task task, Outcome outcome, List<Runnable> ofTask) {
    if (ofTask.isEmpty()) {
      context.engine().complete(task, outcome);
    } else if (context.settings().recovery().takesCheckpoints() || outputs.isTracked(task.node())) {
      // They are added first, so that a snapshot that follows the task is sure to cover them.
      ofTask.forEach(finalizer -> finalizers.add(task.node(), task.id(), finalizer));
      context.engine().complete(task, outcome);
    } else {
      context.engine().complete(task, outcome);
      if (!outputs.hasUntrackedOutput(task.node())) {
        ofTask.forEach(Runnable::run);
      }
    }
  }

  /** Whether some finalizers are waiting, and no checkpoint covers them yet. */
  public boolean hasUnassignedFinalizers() {
    return finalizers.hasUnassigned();
  }

  /** Without checkpoints: takes the finalizers of the tasks whose output has left the engine. */
  public List<Runnable> takeSafeFinalizers(EngineStatus status) {
    return finalizers.takeUnassigned(node -> status.getNodes(node).getFirstUnsettledTask());
  }

  /** Without checkpoints: takes all finalizers, once the job has finished or been saved. */
  public List<Runnable> takeAllFinalizers() {
    return finalizers.takeUnassigned(node -> Long.MAX_VALUE);
  }
}
