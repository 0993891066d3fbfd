package io.streambox.beam.internal.fragment;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.engine.FragmentEngine;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.snapshot.Restoration;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Freezes a subtask at a cluster's barriers, restores it, and acknowledges its input once the
 * cluster has a checkpoint of that. For the subtask's thread.
 */
public final class SubtaskSnapshots {
  /**
   * What a cluster must store of a subtask.
   *
   * @param head null if the subtask has not begun, or is over
   * @param views its copy of them, or none if another subtask's will do
   * @param shares what is left of its source's splits
   */
  public record Frozen(@Nullable SubtaskSnapshot head, List<byte[]> views, List<byte[]> shares) {}

  private final Subtask subtask;
  private final FragmentEngine engine;
  private final List<Runnable> unacknowledged = new ArrayList<>();
  private final NavigableMap<Long, List<Runnable>> acknowledgedBy = new TreeMap<>();

  /** Whose task the engine still counts as running. */
  private @Nullable SubtaskSnapshot open;

  private long lastCompleted = Long.MIN_VALUE;

  SubtaskSnapshots(Subtask subtask) {
    this.subtask = subtask;
    this.engine = subtask.engine();
  }

  /**
   * Without checkpoints nothing says when other subtasks have done with a node's output. So once it
   * has had any, its input is never acknowledged, as under the Flink runner.
   */
  void acknowledgeOnceSafe(int localNode, Runnable finalizer) {
    if (subtask.settings().recovery().takesCheckpoints()) {
      unacknowledged.add(finalizer);
    } else if (engine.status().getNodes(localNode).getRowsOut() == 0) {
      finalizer.run();
    }
  }

  /** Before the barrier goes downstream. The subtask must have begun. */
  public Frozen freeze(long checkpoint) {
    complete();
    subtask.flushExchangeInputs();
    Task task = runToBarrier();
    subtask.exchangeOutputs.empty();
    List<byte[]> shares = sharesLeft();
    acknowledgedBy.put(checkpoint, List.copyOf(unacknowledged));
    unacknowledged.clear();
    if (task == null) {
      return new Frozen(null, List.of(), shares);
    }
    StoredViews views = new StoredViews(engine.outputWatermark(subtask.plan.head()));
    boolean storesViews = subtask.seat.index() == 0 || isHeldBack();
    open = new SubtaskSnapshot(checkpoint, subtask, task);
    open.readViews(
        (node, frames) -> {
          if (storesViews && node >= subtask.fragment.exchangeInputs().size()) {
            views.add(Fragments.idOf(partOf(subtask.plan.wholeId(node))), frames);
          }
        });
    return new Frozen(open, storesViews ? List.of(views.encode()) : List.of(), shares);
  }

  /** Null if the subtask is over. */
  private @Nullable Task runToBarrier() {
    engine.requestSnapshot(Task.FULL_SNAPSHOT);
    for (FragmentEngine.Next next = subtask.poll(); !next.isOver(); next = subtask.poll()) {
      Task task = next.task();
      if (task == null) {
        LockSupport.parkNanos(Math.min(next.waitNanos(), TimeUnit.MILLISECONDS.toNanos(1)));
      } else if (task.kind() == Task.Kind.SNAPSHOT) {
        return task;
      } else {
        subtask.execute(task);
      }
    }
    return null;
  }

  /**
   * All subtasks have had the same side inputs, but one that is behind has discarded less. Just
   * after a restore there is no telling, and its output is then ahead of its exchange input.
   */
  private boolean isHeldBack() {
    int exchangeInputs = subtask.fragment.exchangeInputs().size();
    boolean hasMainInput =
        exchangeInputs > 0
            && !subtask.fragment.exchangeInputs().get(exchangeInputs - 1).isBroadcast();
    return hasMainInput
        && engine.outputWatermark(subtask.plan.head())
            != engine.outputWatermark(exchangeInputs - 1);
  }

  private List<byte[]> sharesLeft() {
    if (!subtask.hasShares()) {
      return List.of();
    }
    Stored.SourcePosition position =
        subtask.job.sourceAt(subtask.fragment.head()).position(unacknowledged::add);
    return engine.outputWatermark(subtask.plan.head()) >= EventTime.MAX
        ? List.of()
        : SourceShares.of(position);
  }

  public void noteCompleted(long checkpoint) {
    lastCompleted = Math.max(lastCompleted, checkpoint);
    Map<Long, List<Runnable>> covered = acknowledgedBy.headMap(checkpoint, true);
    covered.values().forEach(finalizers -> finalizers.forEach(Runnable::run));
    covered.clear();
  }

  boolean isOpen() {
    return open != null;
  }

  /** Rows that wait to be stable are let go as it completes, so it waits for its checkpoint. */
  void completeIfSettled() {
    if (open != null
        && open.closed.getCount() == 0
        && (!subtask.plan.needsStableInput() || lastCompleted >= open.checkpoint)) {
      complete();
    }
  }

  void complete() {
    if (open != null) {
      awaitWriter(open);
      engine.complete(open.task, lastCompleted >= open.checkpoint ? Outcome.STORED : Outcome.NONE);
      open = null;
    }
  }

  /** What a snapshot holds cannot be spilled. */
  void awaitRoom() {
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

  /** A job that is drained takes its last checkpoint only after its last output. */
  void releaseUnstableInput() {
    if (!subtask.plan.drainsUnstableInput()
        && !subtask.settings().flink().isOn("enableStableInputDrain")) {
      throw new IllegalStateException(
          "Step '%s' needs stable input, which draining would give it before a checkpoint has that. --enableStableInputDrain allows it"
              .formatted(subtask.fragment.name()));
    }
    engine.complete(Objects.requireNonNull(runToBarrier()), Outcome.STORED);
  }

  private Stored.Manifest.Part partOf(int node) {
    return subtask.job.parts().get().get(node);
  }

  private List<Stored.Manifest.Part> parts() {
    return Stream.concat(subtask.fragment.views().stream(), Stream.of(subtask.fragment.head()))
        .map(this::partOf)
        .toList();
  }

  /** What the bytes of the head and views mean, to be stored beside them. */
  public byte[] traits() {
    Stored.Manifest.Builder traits = Stored.Manifest.newBuilder();
    parts().forEach(part -> traits.addParts(part.toBuilder().setHasState(true)));
    return traits.build().toByteArray();
  }

  /** Throws IllegalArgumentException, naming each step whose stored state does not fit. */
  public void checkStateSchema(byte[] stored) throws IOException {
    Restoration.match(
        Stored.Manifest.parseFrom(stored),
        parts(),
        subtask.settings().recovery().dropsOwnerlessState(),
        "that snapshot");
  }

  /** Gives the head's frames, any number at a time. */
  public interface HeadFrames {
    void readInto(Consumer<byte[]> sink) throws IOException;
  }

  /** {@code views} are all the subtasks' copies. */
  public void restore(Iterable<byte[]> views, HeadFrames head) throws IOException {
    Task task = Objects.requireNonNull(subtask.poll().task());
    StoredViews fullest = StoredViews.fullestOf(views);
    for (int view : subtask.fragment.views()) {
      for (byte[] frames : fullest.framesOf(Fragments.idOf(partOf(view)))) {
        engine.restore(task, subtask.plan.localId(view), frames);
      }
    }
    head.readInto(frames -> engine.restore(task, subtask.plan.head(), frames));
    engine.complete(task, Outcome.NONE);
  }
}
