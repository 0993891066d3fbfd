package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.proto.TriggeredGrouping;

/**
 * Sorts a plan's nodes so that none shares an SDK harness with a node that it may have to wait for.
 * Those are the nodes whose tasks take turns, and can run in a harness.
 */
final class HarnessGroups {
  private HarnessGroups() {}

  /** By node. */
  static int[] of(Plan plan) {
    int[] groups = new int[plan.getNodesCount()];
    for (int id = 0; id < groups.length; id++) {
      Node node = plan.getNodes(id);
      int upstream =
          node.getInputsList().stream().mapToInt(input -> groups[input.getNode()]).max().orElse(0);
      groups[id] = upstream + (runsSerially(node) ? 1 : 0);
    }
    return groups;
  }

  private static boolean runsSerially(Node node) {
    TriggeredGrouping grouping = node.getTriggeredGrouping();
    return node.getStage().hasState()
        || node.getStage().getOrder() != Stage.Order.ANY
        || grouping.getValuesAreAccumulators()
        || grouping.getMerging() == TriggeredGrouping.Merging.BY_HOST;
  }
}
