package io.streambox.beam.internal.status;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.proto.EngineStatus;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.NodeStatus;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.state.StateDeclarations;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Notices when one attempt has stalled. Either no record or watermark moves anywhere, or a grouping
 * has records and outputs none while its watermark stands still. Not thread-safe.
 */
public final class StallWatch {
  private static final long FIRST_REPORT_SECONDS = 60;

  /**
   * Measures how long some values that should keep changing have stayed the same. A stall is
   * reported again each time that its duration has doubled.
   */
  private static final class StallTimer {
    private List<Long> values = List.of();
    private long sinceNanos;
    private long reportSeconds;

    /**
     * Returns how many seconds the stall has lasted if that should be reported now, and otherwise
     * 0.
     */
    long secondsToReport(List<Long> latest, long nanos) {
      if (!latest.equals(values)) {
        values = latest;
        sinceNanos = nanos;
        reportSeconds = FIRST_REPORT_SECONDS;
      }
      long seconds = TimeUnit.NANOSECONDS.toSeconds(nanos - sinceNanos);
      if (seconds < reportSeconds) {
        return 0;
      }
      reportSeconds = 2 * seconds;
      return seconds;
    }
  }

  private final Plan plan;
  private final boolean isBatch;
  private final Map<Integer, StateDeclarations> declarationsByNode;

  /**
   * The nodes that an unbounded source feeds. This cannot replace {@link #isBatch}, since the plan
   * does not say which splittable DoFns are unbounded.
   */
  private final BitSet fedByUnboundedSource = new BitSet();

  private final StallTimer wholeJob = new StallTimer();
  private final Map<Integer, StallTimer> groupings = new HashMap<>();

  public StallWatch(
      Plan plan, Map<Integer, StateDeclarations> declarationsByNode, boolean isBatch) {
    this.isBatch = isBatch;
    this.plan = plan;
    this.declarationsByNode = declarationsByNode;
    for (int id = 0; id < plan.getNodesCount(); id++) {
      Node node = plan.getNodes(id);
      fedByUnboundedSource.set(
          id,
          node.hasNativeSource()
              || (node.hasSource() && !node.getSource().getBounded())
              || node.getInputsList().stream()
                  .anyMatch(input -> fedByUnboundedSource.get(input.getNode())));
    }
  }

  /** Returns the warning that the user should be given now, if any. */
  public Optional<String> check(Observation observation) {
    WatermarkHolds holds = new WatermarkHolds(plan, declarationsByNode, observation);
    Optional<String> groupingWarning = checkGroupings(observation, holds);
    List<Long> values = new ArrayList<>(observation.recordsRead().values());
    for (NodeStatus node : observation.engine().getNodesList()) {
      values.addAll(List.of(node.getWatermark(), node.getRowsOut(), node.getTasksDone()));
    }
    // One task can take minutes to merge or read a group that is on disk, and output nothing.
    EngineStatus.Memory memory = observation.engine().getMemory();
    values.addAll(List.of(memory.getSpilledBytes(), memory.getSpillReadBytes()));
    long seconds = wholeJob.secondsToReport(values, observation.nanos());
    if (seconds == 0) {
      return groupingWarning;
    }
    return Optional.of(
        IntStream.range(0, plan.getNodesCount())
            .filter(id -> observation.engine().getNodes(id).getWatermark() < EventTime.MAX)
            .mapToObj(id -> holds.of(id).reason())
            .distinct()
            .collect(
                Collectors.joining(
                    " ",
                    "No record or watermark has moved for " + Units.duration(seconds) + ". ",
                    "")));
  }

  private Optional<String> checkGroupings(Observation observation, WatermarkHolds holds) {
    Optional<String> report = Optional.empty();
    for (int id = 0; id < plan.getNodesCount(); id++) {
      Node node = plan.getNodes(id);
      if (!node.hasGrouping() && !node.hasTriggeredGrouping()) {
        continue;
      }
      NodeStatus status = observation.engine().getNodes(id);
      long seconds =
          groupings
              .computeIfAbsent(id, absent -> new StallTimer())
              .secondsToReport(
                  List.of(status.getInputWatermark(), status.getRowsOut()), observation.nanos());
      if (seconds > 0
          && report.isEmpty()
          && status.getRowsIn() > 0
          && shouldMove(id, observation)) {
        report =
            Optional.of(
                "Step '%s' has output nothing for %s, since its watermark stands still. %s"
                    .formatted(node.getName(), Units.duration(seconds), holds.of(id).reason()));
      }
    }
    return report;
  }

  /**
   * Whether a grouping's input watermark ought to be advancing. In a batch it stands still for as
   * long as the steps before the grouping have work. In a streaming job, a grouping whose input is
   * all bounded has no watermark until all of that input has been read.
   */
  private boolean shouldMove(int id, Observation observation) {
    long watermark = observation.engine().getNodes(id).getInputWatermark();
    return !isBatch
        && watermark < EventTime.MAX
        && (watermark > EventTime.MIN || fedByUnboundedSource.get(id));
  }
}
