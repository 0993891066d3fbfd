package io.streambox.beam.internal.status;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.proto.EngineStatus;
import io.streambox.beam.internal.proto.Hold;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.NodeStatus;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.state.StateDeclarations;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * Follows a node's watermark upstream to whatever is holding it back, and describes that for the
 * user. A {@link Hold} is the engine's report of what holds back one node's watermark.
 */
final class WatermarkHolds {
  private final Plan plan;
  private final Map<Integer, StateDeclarations> declarationsByNode;
  private final Observation observation;

  /**
   * Explains the watermarks in one observation. {@code declarationsByNode} describe each stateful
   * node's state variables and timers, and are used to name the timers.
   */
  WatermarkHolds(
      Plan plan, Map<Integer, StateDeclarations> declarationsByNode, Observation observation) {
    this.plan = plan;
    this.declarationsByNode = declarationsByNode;
    this.observation = observation;
  }

  /** Returns the node that is holding back the watermark of the node {@code id}, and the reason. */
  NodeStats.Holder of(int id) {
    if (observation.engine().getPhase() == EngineStatus.Phase.RESTORING) {
      return new NodeStats.Holder(id, "The job is restoring its state.");
    }
    StringBuilder text = new StringBuilder();
    int node = id;
    while (leadsUpstream(status(node).getHold())) {
      Hold hold = status(node).getHold();
      if (hold.getKind() == Hold.Kind.SIDE_INPUT) {
        text.append(
            "Step %s waits for the side input %s. ".formatted(name(node), name(hold.getIndex())));
      }
      node = hold.getIndex();
    }
    text.append(describeCause(node)).append(describeTask(status(node).getHold()));
    if (observation.engine().getPhase() == EngineStatus.Phase.SNAPSHOTTING) {
      text.append(" Reading has paused for a snapshot.");
    } else if (status(node).getIsHeldBack()) {
      text.append(" It is under back pressure.");
    }
    return new NodeStats.Holder(node, text.toString());
  }

  /** Whether the watermark is held by an upstream node, whose number is then the hold's index. */
  private static boolean leadsUpstream(Hold hold) {
    return hold.getKind() == Hold.Kind.INPUT || hold.getKind() == Hold.Kind.SIDE_INPUT;
  }

  private String describeCause(int node) {
    Hold hold = status(node).getHold();
    return switch (hold.getKind()) {
      case UNSPLIT -> "Source " + name(node) + " has not been split yet.";
      case SPLIT ->
          plan.getNodes(node).getSource().getBounded()
              ? "Source " + name(node) + " has not been read to its end."
              : describeSplit(node) + " is furthest behind: " + describeWatermark(node) + ".";
      case IDLE_SPLIT -> describeSplit(node) + " has no records: " + describeWatermark(node) + ".";
      case BUNDLE ->
          "A bundle of step "
              + name(node)
              + (hold.getTask() == 0 ? " is queued." : " is being processed.");
      case CHECKPOINT -> "Step " + name(node) + " needs stable input, and waits for a checkpoint.";
      case TIMER ->
          describeTimer(node) + " of step " + name(node) + " holds it at " + time(node) + ".";
      case WINDOW -> "A window of step " + name(node) + " has records that it has yet to output.";
      default -> "Nothing holds it.";
    };
  }

  private String describeSplit(int node) {
    Node spec = plan.getNodes(node);
    int index = status(node).getHold().getIndex();
    if (spec.hasStage()) {
      return "A restriction of step " + name(node);
    }
    return (spec.hasNativeSource() ? "Sender #" + (index + 1) : "Split " + index)
        + " of source "
        + name(node);
  }

  private String describeTimer(int node) {
    StateDeclarations declarations = declarationsByNode.get(node);
    byte[] name = status(node).getHold().getTimer().toByteArray();
    return declarations == null || name.length == 0
        ? "A timer"
        : "Timer " + declarations.describeTimer(name);
  }

  private String describeTask(Hold hold) {
    long seconds = TimeUnit.NANOSECONDS.toSeconds(hold.getTaskNanos());
    if (seconds == 0) {
      return "";
    }
    String step = observation.stepsRunning().get(hold.getTask());
    return " Its task has run for "
        + Units.duration(seconds)
        + (step == null ? "." : ", and is in step '" + step + "'.");
  }

  private String describeWatermark(int node) {
    return status(node).getWatermark() <= EventTime.MIN
        ? "it has given no watermark"
        : "its watermark is " + time(node);
  }

  private String time(int node) {
    long millis = status(node).getWatermark();
    return millis <= EventTime.MIN ? "the start of time" : Instant.ofEpochMilli(millis).toString();
  }

  private String name(int node) {
    return "'" + plan.getNodes(node).getName() + "'";
  }

  private NodeStatus status(int node) {
    return observation.engine().getNodes(node);
  }
}
