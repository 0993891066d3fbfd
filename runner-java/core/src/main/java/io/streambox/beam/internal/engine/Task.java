package io.streambox.beam.internal.engine;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * Work for user code.
 *
 * @param node the index in the plan of the node that it is for
 * @param flags some of the constants here
 * @param epoch the watermark by which the task's records are judged late
 * @param split which split to read, or which shard of a stateful stage this is
 * @param watermark the input watermark, as a stateful stage's user code sees it
 * @param workItems a stateful stage's, one a row. Its inputs are their records, in the same order
 */
public record Task(
    long id,
    int node,
    Kind kind,
    int flags,
    long epoch,
    int split,
    long watermark,
    long processingTime,
    List<Input> inputs,
    List<Input> workItems,
    List<SideInputStatus> sideInputs) {

  /** A source must end, or restrictions be truncated. Of a snapshot: the job was draining. */
  public static final int DRAINS = 1;

  /**
   * A snapshot is waiting for this bounded split to end, or to be caught up at a position that can
   * be stored.
   */
  public static final int SEEKS_REST = 2;

  /** The snapshot reuses no state handle. */
  public static final int FULL_SNAPSHOT = 4;

  /** The job stays frozen until the snapshot's task has completed. */
  public static final int HALTS = 8;

  /** The job had finished. */
  public static final int ENDS_JOB = 16;

  public boolean has(int flag) {
    return (flags & flag) != 0;
  }

  /** Of all its inputs. */
  public int rowCount() {
    return inputs.stream().mapToInt(Input::rowCount).sum();
  }

  /** The same task, in a plan that numbers its node so. */
  public Task at(int otherNode) {
    return new Task(
        id,
        otherNode,
        kind,
        flags,
        epoch,
        split,
        watermark,
        processingTime,
        inputs,
        workItems,
        sideInputs);
  }

  /** The order is the engine's. */
  public enum Kind {
    SPLIT_SOURCE,
    READ_SPLIT,
    PROCESS,
    /** Process what an earlier task of a splittable stage handed back. */
    RESUME,
    MERGE_WINDOWS,
    MERGE_ACCUMULATORS,
    /** These two are of no node. */
    RESTORE,
    SNAPSHOT
  }

  /** Some consecutive rows of a bundle. */
  public record Input(ByteBuffer bundle, int firstRow, int rowCount) {}

  /**
   * How far a side input has come.
   *
   * @param watermark the windows that this closes can be read
   * @param updates how many panes it has had, if it is triggered
   */
  public record SideInputStatus(long watermark, long updates) {}
}
