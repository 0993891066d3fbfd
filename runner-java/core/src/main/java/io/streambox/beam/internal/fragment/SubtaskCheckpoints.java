package io.streambox.beam.internal.fragment;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.engine.FragmentEngine;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.host.CheckpointCoordinator;
import io.streambox.beam.internal.host.HostContext;
import io.streambox.beam.internal.host.OutputTracking;
import io.streambox.beam.internal.host.SnapshotStorage;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.snapshot.Restoration;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Connects a subtask's {@link CheckpointCoordinator} to Flink, which triggers the checkpoints with
 * its barriers, stores their bytes, and says when they are complete. Only the subtask's thread may
 * use it.
 */
public final class SubtaskCheckpoints {
  /**
   * What Flink must store of a subtask at a checkpoint.
   *
   * @param head the state of the fragment's head, or null if the subtask has finished
   * @param views the subtask's copy of its side inputs, or an empty list if the first subtask's
   *     copy has all that this one has
   * @param splits what is left to read of the subtask's source splits
   */
  public record SubtaskState(
      @Nullable SubtaskSnapshot head, List<byte[]> views, List<byte[]> splits) {
    private static final SubtaskState FINISHED = new SubtaskState(null, List.of(), List.of());
  }

  /** Reads the stored frames of the fragment's head, any number of them at a time. */
  public interface HeadFrames {
    void readInto(Consumer<byte[]> sink) throws IOException;
  }

  final CheckpointCoordinator coordinator;
  private final Subtask subtask;
  private final FragmentEngine engine;
  private final FlinkStorage storage = new FlinkStorage();

  /**
   * The open snapshot, if any: the one whose snapshot task has not yet been completed. Its {@code
   * closed} latch is released before that, when Flink has finished with it.
   */
  private @Nullable SubtaskSnapshot open;

  SubtaskCheckpoints(Subtask subtask, HostContext host) {
    this.subtask = subtask;
    this.engine = subtask.engine;
    this.coordinator =
        new CheckpointCoordinator(
            host,
            () -> subtask.hasSplits() ? List.of(subtask.fragment.head()) : List.of(),
            storage,
            new UntrackedOutputs());
  }

  /**
   * Snapshots the subtask, which must have been given its splits if it is a source. Call this
   * before the barrier goes downstream.
   */
  public SubtaskState snapshot(long checkpointId) {
    completeOpenSnapshot();
    subtask.exchangeInputs.flushAll();
    Task task = runToBarrier();
    subtask.exchangeOutputs.flushAll();
    if (task == null) {
      coordinator.snapshotFinished(checkpointId);
      return SubtaskState.FINISHED;
    }
    BarrierWriter writer = new BarrierWriter(checkpointId, task);
    storage.writer = writer;
    try {
      subtask.loop.run(task);
    } finally {
      storage.writer = null;
    }
    return writer.state;
  }

  /** Runs tasks until the engine issues a snapshot task. Returns that, or null if it finishes. */
  private @Nullable Task runToBarrier() {
    engine.requestSnapshot(Task.FULL_SNAPSHOT);
    for (FragmentEngine.Next next = subtask.poll(); !next.hasFinished(); next = subtask.poll()) {
      Task task = next.task();
      if (task == null) {
        LockSupport.parkNanos(Math.min(next.waitNanos(), TimeUnit.MILLISECONDS.toNanos(1)));
      } else if (task.kind() == Task.Kind.SNAPSHOT) {
        return task;
      } else {
        subtask.loop.run(task);
      }
    }
    return null;
  }

  public void notifyCheckpointComplete(long checkpointId) {
    coordinator.notifyCheckpointComplete(checkpointId);
  }

  boolean hasOpenSnapshot() {
    return open != null;
  }

  /**
   * Completes the open snapshot's task if Flink has written the snapshot. Completing that task
   * releases the rows of a {@code @RequiresStableInput} step, so a fragment with such a step also
   * waits until the whole checkpoint is complete.
   */
  void completeIfWritten() {
    if (open != null
        && open.closed.getCount() == 0
        && (!subtask.plan.needsStableInput() || coordinator.isComplete(open.checkpoint))) {
      completeOpenSnapshot();
    }
  }

  /** Waits until Flink has written the open snapshot, if there is one, and completes its task. */
  void completeOpenSnapshot() {
    if (open != null) {
      awaitWriter(open);
      coordinator.completeSnapshot(open.task, open.checkpoint);
      open = null;
    }
  }

  /**
   * If memory is short, waits until Flink has written the open snapshot, because the state that a
   * snapshot holds cannot be spilled.
   */
  void awaitMemory() {
    if (open != null && engine.isShortOfMemory()) {
      awaitWriter(open);
    }
  }

  private static void awaitWriter(SubtaskSnapshot snapshot) {
    try {
      snapshot.closed.await();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("The job has been stopped");
    }
  }

  /**
   * Gives a step that needs stable input its rows without a checkpoint, if the user allows that.
   * This is needed because, when Flink drains a job, it takes the last checkpoint only after the
   * last output.
   */
  void releaseUnstableInput() {
    if (!subtask.plan.drainsUnstableInput()
        && !subtask.settings().flink().isOn("enableStableInputDrain")) {
      throw new IllegalStateException(
          "Step '%s' needs stable input, which draining would give it before a checkpoint has that. --enableStableInputDrain allows it"
              .formatted(subtask.fragment.name()));
    }
    // The engine releases the rows when it is told that a snapshot was stored, though none is.
    engine.complete(Objects.requireNonNull(runToBarrier()), Outcome.STORED);
  }

  private Stored.Manifest.Part partOf(int jobNode) {
    return subtask.job.parts().get().get(jobNode);
  }

  private Stored.Manifest currentSchema() {
    Fragment fragment = subtask.fragment;
    return StateSchemas.of(
        subtask.job, Stream.concat(fragment.views().stream(), Stream.of(fragment.head())).toList());
  }

  /**
   * Returns a {@code Manifest} that says how the state of the head and of its side inputs is
   * encoded.
   */
  public byte[] stateSchema() {
    return currentSchema().toByteArray();
  }

  /**
   * Throws IllegalArgumentException, naming each step whose stored state is incompatible with this
   * plan. {@code stored} is what {@link #stateSchema} returned when the snapshot was taken.
   */
  public void checkStateSchema(byte[] stored) throws IOException {
    Restoration.match(
        StateSchemas.parse(stored),
        currentSchema().getPartsList(),
        subtask.settings().recovery().allowsNonRestoredState(),
        "that snapshot");
  }

  /** Restores the engine. {@code viewCopies} are the side inputs that all the subtasks stored. */
  public void restore(Iterable<byte[]> viewCopies, HeadFrames head) throws IOException {
    storage.restored = new RestoredState(StoredViews.mostCompleteOf(viewCopies), head);
    try {
      // The first task of an engine that was opened to be restored is its restore task.
      subtask.loop.run(Objects.requireNonNull(subtask.poll().task()));
    } finally {
      storage.restored = null;
    }
  }

  private record RestoredState(StoredViews views, HeadFrames head) {}

  /**
   * Connects the coordinator to Flink's state. Flink supplies the state to restore or the
   * checkpoint's id with each call, so each field is set only while its restore or snapshot task
   * runs.
   */
  private final class FlinkStorage implements SnapshotStorage {
    @Nullable RestoredState restored;
    @Nullable BarrierWriter writer;

    @Override
    public void restore(FrameSink sink) {
      RestoredState from = Objects.requireNonNull(restored);
      for (int view : subtask.fragment.views()) {
        for (byte[] frames : from.views().framesOf(Fragments.idOf(partOf(view)))) {
          sink.accept(subtask.plan.localId(view), frames);
        }
      }
      try {
        from.head().readInto(frames -> sink.accept(subtask.plan.head(), frames));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    @Override
    public Writer newWriter(Task task) {
      return Objects.requireNonNull(writer);
    }
  }

  /**
   * Copies the source splits and the side inputs at the barrier, and leaves the head's state for
   * Flink's asynchronous snapshot thread to read.
   */
  private final class BarrierWriter implements SnapshotStorage.Writer {
    private final long checkpointId;
    private final Task task;
    SubtaskState state = SubtaskState.FINISHED;

    BarrierWriter(long checkpointId, Task task) {
      this.checkpointId = checkpointId;
      this.task = task;
    }

    @Override
    public long checkpointId() {
      return checkpointId;
    }

    @Override
    public void start(Map<Integer, Stored.SourcePosition> positions) {
      long watermark = engine.outputWatermark(subtask.plan.head());
      List<byte[]> splits =
          subtask.hasSplits() && watermark < EventTime.MAX
              ? SourceSplits.of(positions.get(subtask.fragment.head()))
              : List.of();
      StoredViews views = new StoredViews(watermark);
      boolean storesViews = subtask.context.index() == 0 || mayBeBehind();
      SubtaskSnapshot snapshot = new SubtaskSnapshot(checkpointId, subtask, task);
      open = snapshot;
      snapshot.readViews(
          (node, frames) -> {
            // The exchange inputs have the lowest node numbers, and are not views.
            if (storesViews && node >= subtask.fragment.exchangeInputs().size()) {
              views.add(Fragments.idOf(partOf(subtask.plan.jobNodeId(node))), frames);
            }
          });
      state = new SubtaskState(snapshot, storesViews ? List.of(views.encode()) : List.of(), splits);
    }

    /**
     * Whether this subtask may hold side-input windows that the first subtask has discarded. All
     * subtasks receive the same side inputs, but one whose output watermark is behind its input's
     * has discarded less. Just after a restore the output watermark is ahead of the input's, and it
     * is unknown what has been discarded, so this returns true then too.
     */
    private boolean mayBeBehind() {
      List<Fragment.ExchangeInput> inputs = subtask.fragment.exchangeInputs();
      int last = inputs.size() - 1;
      // Side inputs are broadcast, and the main input, if any, comes last. An exchange input's
      // index is also its node number in the engine.
      boolean hasMainInput = last >= 0 && !inputs.get(last).isBroadcast();
      return hasMainInput
          && engine.outputWatermark(subtask.plan.head()) != engine.outputWatermark(last);
    }
  }

  /**
   * Without checkpoints, nothing says when other subtasks have finished with a node's output. So
   * once a node has had any output, its input is never acknowledged, as under Beam's Flink runner.
   */
  private final class UntrackedOutputs implements OutputTracking {
    @Override
    public boolean isTracked(int node) {
      return false;
    }

    @Override
    public boolean hasUntrackedOutput(int node) {
      return engine.status().getNodes(subtask.plan.localId(node)).getRowsOut() != 0;
    }
  }
}
