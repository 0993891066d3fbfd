package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.proto.Grouping;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Timelines;
import io.streambox.beam.internal.proto.Trigger;
import io.streambox.beam.internal.proto.TriggeredGrouping;
import io.streambox.beam.internal.proto.Windowing;
import java.util.Map;

/** The {@link Traits} that the plan itself gives a node. */
final class NodeTraits {
  private NodeTraits() {}

  static String roleOf(Node node) {
    return switch (node.getKindCase()) {
      case SOURCE, NATIVE_SOURCE -> "source";
      case GROUPING, TRIGGERED_GROUPING -> "groups";
      case VIEW -> "view";
      case TIMELINES -> "timelines";
      default ->
          node.getStage().hasState()
              ? "state"
              : node.getStage().getSplittable() ? "restrictions" : "queue";
    };
  }

  static boolean keepsRows(Node node) {
    return node.hasGrouping() || node.hasTriggeredGrouping() || node.hasTimelines();
  }

  static Map<String, String> of(Node node) {
    return switch (node.getKindCase()) {
      case SOURCE -> Map.of("boundedness", node.getSource().getBounded() ? "bounded" : "unbounded");
      case GROUPING -> of(node.getGrouping());
      case TRIGGERED_GROUPING -> of(node.getTriggeredGrouping());
      case VIEW -> Map.of("operation", node.getView().getContents().name());
      case TIMELINES -> Map.of("operation", describe(node.getTimelines()));
      case STAGE ->
          node.getStage().hasState()
              ? Map.of("lateness", describe(node.getStage().getState().getWindowing()))
              : Map.of();
      default -> Map.of();
    };
  }

  private static Map<String, String> of(Grouping grouping) {
    Grouping.Top top = grouping.getTop();
    String operation =
        switch (grouping.getWideReductionCase()) {
          case COLUMNS -> grouping.getColumns().getReductionsList().toString();
          case TOP -> (top.getSmallest() ? "SMALLEST " : "LARGEST ") + top.getCount();
          case WIDEREDUCTION_NOT_SET -> grouping.getReduction().name();
        };
    return Map.of(
        "operation", operation, "trigger", "once", "lateness", describe(grouping.getWindowing()));
  }

  private static Map<String, String> of(TriggeredGrouping grouping) {
    return Map.of(
        "operation",
        grouping.getValuesAreAccumulators() ? "ACCUMULATORS" : grouping.getReduction().name(),
        "trigger",
        describe(grouping.getTrigger())
            + (grouping.getAccumulates() ? ", accumulating, at " : ", discarding, at ")
            + grouping.getOutputTime(),
        "lateness",
        describe(grouping.getWindowing()));
  }

  private static String describe(Timelines timelines) {
    return timelines.hasJoin() ? "JOIN" : "LAST " + timelines.getLastRows().getCount();
  }

  private static String describe(Windowing windowing) {
    return windowing.getAllowedLateness() + " ms";
  }

  /** Its counts and delays may be changed, since its state has the same shape without them. */
  private static String describe(Trigger trigger) {
    return trigger.getKind()
        + (trigger.getPartsCount() == 0
            ? ""
            : trigger.getPartsList().stream().map(NodeTraits::describe).toList().toString());
  }
}
