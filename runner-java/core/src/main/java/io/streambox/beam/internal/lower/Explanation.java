package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Plan;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes the text that {@code --streamboxExplain} prints. */
public final class Explanation {
  private Explanation() {}

  /** Returns the text for a job. {@code where} describes the engine or cluster that runs it. */
  public static String of(JobPlan job, String where) {
    Plan plan = job.enginePlan();
    StringBuilder text = new StringBuilder("StreamBox plan: " + where + System.lineSeparator());
    for (int id = 0; id < plan.getNodesCount(); id++) {
      text.append(String.format(Locale.ROOT, "[%d] %s%n", id, heading(plan.getNodes(id))));
      for (Placement placement : job.placements().get(id)) {
        text.append(
            String.format(
                "    %-8s  %s%s%n",
                placement.where().name().toLowerCase(Locale.ROOT),
                placement.step(),
                placement.detail().isEmpty() ? "" : " -- " + placement.detail()));
      }
    }
    return text.toString();
  }

  public static String kindOf(Node node) {
    String kind = node.getStage().hasRows() ? "row plan" : node.getKindCase().name();
    return kind.toLowerCase(Locale.ROOT).replace('_', ' ');
  }

  private static String heading(Node node) {
    return kindOf(node)
        + list(" of ", node.getInputsList().stream().map(input -> input.getNode()))
        + list(", reading ", node.getStage().getSideInputsList().stream().map(s -> s.getView()));
  }

  private static String list(String prefix, Stream<Integer> nodes) {
    String joined = nodes.map(node -> "[" + node + "]").collect(Collectors.joining(" "));
    return joined.isEmpty() ? "" : prefix + joined;
  }
}
