package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.options.JobSettings;
import java.util.List;

/** Applies every rule to a plan, once each and in a fixed order. */
public final class Optimizer {
  private Optimizer() {}

  /**
   * Returns the plan that is to be lowered.
   *
   * @param stored the snapshot that the job will be restored from, whose formats rules must keep
   */
  public static LogicalPlan optimize(LogicalPlan plan, JobSettings settings, StoredState stored) {
    boolean onCluster = settings.flink().isOnCluster();
    boolean takesCheckpoints = settings.recovery().takesCheckpoints();
    List<Rule> rules =
        List.of(
            // These choose between a transform and its expansion, so that the later rules see
            // every operator that will run.
            new PushDownPythonRows(stored, settings.forcesFnApi()),
            new ChooseParquetScans(settings, stored),
            new ParseTextInEngine(stored),
            new PushDownRowOperators(stored),
            new GroupBoundedReshuffles(onCluster),
            // These make the job faster.
            new AssignPythonWindowsInRunner(settings.forcesFnApi()),
            new UseNativeAggregates(stored),
            new LiftCombines(onCluster),
            // These add what Beam leaves to a runner, or what users rely on from other runners.
            new DropEmptyPanesOfViews(),
            new PlanFileWrites(takesCheckpoints),
            new ProtectPythonFileWrites(takesCheckpoints),
            new AwaitStableInput(takesCheckpoints),
            new KeepMicroseconds(onCluster),
            new RecodeForeignElements());
    for (Rule rule : rules) {
      plan = rule.apply(plan);
    }
    return plan;
  }
}
