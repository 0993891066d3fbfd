package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.logical.Aggregate;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.proto.Trigger;

/**
 * Makes a CombineFn fold its inputs in the stage before the grouping, so that fewer rows reach the
 * engine. The grouping stores accumulators either way, so this does not change the state's format.
 */
record LiftCombines() implements Rule {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return plan.map(
        Aggregate.class,
        aggregate ->
            aggregate.strategy() == Aggregate.Strategy.UNLIFTED && !needsEachElement(aggregate)
                ? aggregate.withStrategy(Aggregate.Strategy.LIFTED)
                : aggregate);
  }

  /** Returns whether the panes depend on the elements' own windows, timestamps or number. */
  private static boolean needsEachElement(Aggregate aggregate) {
    return aggregate.input().windowing().merges()
        || aggregate.panes().usesElementTimestamps()
        || countsElements(aggregate.panes().trigger());
  }

  private static boolean countsElements(Trigger trigger) {
    return trigger.getElementCount() > 1
        || trigger.getPartsList().stream().anyMatch(LiftCombines::countsElements);
  }
}
