package io.streambox.beam.internal.engine;

import io.streambox.beam.internal.proto.Plan;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * An embedded engine whose plan is one fragment of a job on Flink. Its thread has other duties, so
 * this engine never waits for a task, and it advises a task that has been reading input for too
 * long to yield. Only one thread may use it, except that another may read a snapshot's pages.
 *
 * <p>An exchange input is a node that receives rows from other subtasks, and an exchange output is
 * a node that sends rows to them. An exchange buffer starts with the number of its exchange output
 * and the index of its target subtask, in 4 little-endian bytes each. The native methods are in
 * native/jni/fragment_entry_points.cc.
 */
public final class FragmentEngine extends EmbeddedEngine {
  public static final int EXCHANGE_BUFFER_HEADER_BYTES = 8;

  /** Reads are limited in time because a checkpoint's barrier waits for the running task. */
  private static final long MAX_READ_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  /**
   * The result of {@link #poll}: a task, or else the reason why there is none.
   *
   * @param waitNanos when to ask again, or {@code Long.MAX_VALUE} if only input can bring work
   */
  public record Next(@Nullable Task task, boolean hasFinished, long waitNanos) {}

  private long lastPollNanos;
  private long polledTask;
  private int polledNode;

  public FragmentEngine(Plan plan) {
    super(plan);
  }

  public Next poll() {
    // The result is null if the engine has finished. An array of one element has the nanoseconds
    // until the next poll. A longer array describes a task, and starts with its id and its node.
    long[] description = nativePoll(session);
    lastPollNanos = System.nanoTime();
    if (description == null) {
      return new Next(null, true, Long.MAX_VALUE);
    }
    if (description.length == 1) {
      return new Next(null, false, description[0]);
    }
    polledTask = description[0];
    polledNode = (int) description[1];
    return new Next(toTask(description), false, 0);
  }

  @Override
  public Advice advise(Task task) {
    return yieldIfOverdue(task, super.advise(task));
  }

  @Override
  public Advice emit(Task task, int port, ByteBuffer bundle) {
    return yieldIfOverdue(task, super.emit(task, port, bundle));
  }

  @Override
  public Advice emit(Task task, int port, Wire elements) {
    return yieldIfOverdue(task, super.emit(task, port, elements));
  }

  private Advice yieldIfOverdue(Task task, Advice advice) {
    // A read that a snapshot is waiting for must go on, until its position can be stored.
    boolean isOverdue =
        advice == Advice.CONTINUE
            && !task.has(Task.SNAPSHOT_IS_WAITING)
            && System.nanoTime() - lastPollNanos > MAX_READ_NANOS;
    return isOverdue && (task.kind() == Task.Kind.READ_SPLIT || isSplittable(task))
        ? Advice.YIELD
        : advice;
  }

  /**
   * Whether the task is the one that was last polled, and runs a splittable DoFn. This uses the
   * node that {@link #poll} saw, because the caller may have renumbered the task's node.
   */
  private boolean isSplittable(Task task) {
    return task.id() == polledTask && plan.getNodes(polledNode).getStage().getSplittable();
  }

  /**
   * Adds rows from another subtask. Returns whether they completed a bundle, so that there is work
   * to do.
   */
  public boolean receive(int exchangeInput, byte[] exchangeBuffer) {
    return nativeReceive(session, exchangeInput, exchangeBuffer, EXCHANGE_BUFFER_HEADER_BYTES);
  }

  /** Advances the watermark of an exchange input. */
  public void advance(int exchangeInput, long watermark) {
    nativeAdvance(session, exchangeInput, watermark);
  }

  /** Passes on the received rows that have not yet filled a bundle. */
  public void flushExchangeInputs() {
    nativeFlushExchangeInputs(session);
  }

  /**
   * Takes the inputs of an exchange output's task, and returns the exchange buffers that are full.
   */
  public byte[][] ship(Task task) {
    return nativeShip(session, task.id());
  }

  /** Returns the exchange buffers that must be sent before this watermark is. */
  public byte[][] flushExchangeOutputs(long watermark) {
    return nativeFlushExchangeOutputs(session, /* all= */ false, watermark);
  }

  /** Returns all the exchange buffers that have rows, which must be sent before a barrier is. */
  public byte[][] emptyExchangeOutputs() {
    return nativeFlushExchangeOutputs(session, /* all= */ true, /* watermark= */ 0);
  }

  public long outputWatermark(int node) {
    return nativeWatermark(session, node);
  }

  public boolean isShortOfMemory() {
    return nativeIsShortOfMemory(session);
  }

  /**
   * Like {@link #readSnapshot}, but with the state sorted by key group. Each page has a node (4
   * bytes), a key group (4 bytes) and some frames. The side inputs' pages come first, then one
   * empty page, and then those of the node {@code head}. The subtask owns the key groups from
   * {@code firstGroup} to {@code lastGroup}, inclusive.
   */
  public Page readSnapshotByGroup(Task task, int head, int firstGroup, int lastGroup) {
    return toPage(nativeReadSnapshot(session, task.id(), head, firstGroup, lastGroup));
  }

  // `session` is the handle of the native engine.
  private static native long @Nullable [] nativePoll(long session);

  private static native boolean nativeReceive(
      long session, int exchangeInput, byte[] exchangeBuffer, int offset);

  private static native void nativeAdvance(long session, int exchangeInput, long watermark);

  private static native void nativeFlushExchangeInputs(long session);

  private static native byte[][] nativeShip(long session, long task);

  private static native byte[][] nativeFlushExchangeOutputs(
      long session, boolean all, long watermark);

  private static native long nativeWatermark(long session, int node);

  private static native boolean nativeIsShortOfMemory(long session);

  private static native byte[] nativeReadSnapshot(
      long session, long task, int head, int firstGroup, int lastGroup);
}
