package io.streambox.beam.internal.engine;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * Work for user code.
 *
 * @param node the index in the plan of the source or stage
 * @param epoch the watermark by which the task's records are judged late
 * @param split which split to read
 * @param sideInputWatermarks for each side input; the windows that it closes can be read
 */
public record Task(
    long id,
    int node,
    Kind kind,
    long epoch,
    int split,
    List<Input> inputs,
    List<Long> sideInputWatermarks) {

  /** The order is the engine's. */
  public enum Kind {
    SPLIT_SOURCE,
    READ_SPLIT,
    PROCESS
  }

  /** Some consecutive rows of a bundle. */
  public record Input(ByteBuffer bundle, int firstRow, int rowCount) {}
}
