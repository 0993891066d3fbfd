package io.streambox.beam.internal.status;

import io.streambox.beam.internal.lower.Placement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The statistics of one node of a running plan. The names of the components are the keys of the
 * JSON that the job's web page serves.
 *
 * @param inputs the numbers of the nodes that feed this one
 * @param sideInputs the numbers of the nodes that hold its side inputs
 * @param steps the transforms that the node runs, and where each runs
 * @param watermark the node's output watermark; null before it has one, and once the node has
 *     finished
 * @param recordsIn how many records the node has received, or for a source, has read
 * @param recordsOut how many records the node has given to other nodes
 * @param busyThreads the mean number of threads in the node over the last few seconds
 * @param backPressure the fraction of the last few seconds for which the node had to wait for later
 *     nodes or for memory
 * @param delayMillis the longest that the node's watermark has lately taken to follow the sources'
 *     watermark
 */
public record NodeStats(
    String name,
    String kind,
    List<Integer> inputs,
    List<Integer> sideInputs,
    List<Placement> steps,
    boolean finished,
    @Nullable Long watermark,
    Holder holder,
    long recordsIn,
    long recordsOut,
    double inPerSecond,
    double outPerSecond,
    double busyThreads,
    double backPressure,
    double delayMillis) {

  /** The node that is holding a watermark back, and the reason in words. */
  public record Holder(int node, String reason) {}
}
