package io.streambox.beam.internal.status;

import io.streambox.beam.internal.translate.Placement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One node of a running plan. Its id is its place in the plan.
 *
 * @param watermark of its output; null before it has one, and once it has finished
 * @param recordsIn for a source, what its readers have read
 * @param recordsOut what it has given to other nodes
 * @param busyThreads a mean over the last few seconds, as is the next
 * @param backPressure the share of the time for which it has had to wait for later nodes or memory
 * @param delayMillis the longest that its watermark has lately taken to follow the sources'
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

  /** What keeps a watermark where it is: in which node, and in words. */
  public record Holder(int node, String reason) {}
}
