package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.stage.Stage;
import java.util.List;
import java.util.Map;

/**
 * A translated pipeline.
 *
 * @param stages the user code of the plan's sources and stages, by node
 * @param stepNames by step id
 * @param placements where each transform runs, by node
 */
public record JobPlan(
    Plan enginePlan,
    Map<Integer, Stage> stages,
    List<String> stepNames,
    List<List<Placement>> placements) {}
