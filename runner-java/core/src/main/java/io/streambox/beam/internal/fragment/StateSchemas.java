package io.streambox.beam.internal.fragment;

import io.streambox.beam.internal.logical.StateFormat;
import io.streambox.beam.internal.logical.StateId;
import io.streambox.beam.internal.lower.JobPlan;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.proto.Stored;
import java.io.IOException;
import java.util.List;

/**
 * Makes and reads the state schema that a fragment stores in Flink's snapshots. It is a manifest
 * that says which of the fragment's nodes have state, and how that state is encoded.
 */
public final class StateSchemas {
  private StateSchemas() {}

  /** Returns the state schema of some nodes, which are numbered as in the job's plan. */
  public static Stored.Manifest of(JobPlan job, List<Integer> nodes) {
    Stored.Manifest.Builder schema = Stored.Manifest.newBuilder();
    for (int node : nodes) {
      schema.addParts(
          job.parts().get().get(node).toBuilder()
              .setHasState(hasState(job.enginePlan().getNodes(node))));
    }
    return schema.build();
  }

  /** Flink's checkpoints are aligned, so a queue that no row can wait in is empty at each one. */
  private static boolean hasState(Node node) {
    Stage stage = node.getStage();
    return !node.hasStage()
        || stage.hasState()
        || stage.getSplittable()
        || stage.getNeedsStableInput()
        || stage.getSideInputsCount() > 0;
  }

  /** Reads a state schema that this release or an earlier one has stored. */
  public static Stored.Manifest parse(byte[] stored) throws IOException {
    Stored.Manifest.Builder schema = Stored.Manifest.parseFrom(stored).toBuilder();
    // The first release marked every node as having state, even the queues that plans now change.
    schema.getPartsBuilderList().stream()
        .filter(StateSchemas::isFirstReleasesQueueOfPackedRows)
        .forEach(Stored.Manifest.Part.Builder::clearHasState);
    return schema.build();
  }

  /**
   * Such a queue led into or out of a row plan. In the first release, no other queue's description
   * ended with a list of fields.
   */
  private static boolean isFirstReleasesQueueOfPackedRows(Stored.Manifest.PartOrBuilder part) {
    return part.getRole().startsWith(StateId.Role.QUEUE.storedName())
        && part.getStateSchemaOrDefault(StateFormat.CODER, "").matches("(?s).* as \\[.*\\]");
  }
}
