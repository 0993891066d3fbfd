package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.logical.Aggregate;
import io.streambox.beam.internal.logical.AggregateFunction;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.StoredState;

/**
 * Has the engine compute a combine whose function it has built in. A native aggregate stores other
 * state than a CombineFn does, so a combine whose accumulators are in the snapshot stays as it is.
 */
record UseNativeAggregates(StoredState stored) implements Rule {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return plan.map(
        Aggregate.class,
        aggregate ->
            canBeNative(aggregate) ? aggregate.withStrategy(Aggregate.Strategy.NATIVE) : aggregate);
  }

  private boolean canBeNative(Aggregate aggregate) {
    AggregateFunction builtIn = aggregate.combiner().builtIn();
    return builtIn != null
        && !aggregate.combiner().portableFn().environment().usesHarness()
        && (!builtIn.isWide() || allowsWideAggregates(aggregate.input()))
        && !stored.holdsAccumulatorsOf(aggregate);
  }

  /**
   * Returns whether the engine is to compute an aggregate of several words over this input: a Top,
   * or several functions of one key. {@link PushDownRowOperators} asks this too.
   *
   * <p>A case that is added here changes the state format of pipelines that exist already. So it
   * must also require {@link StoredState#allowsNewFormats}, since the rules can keep a snapshot's
   * general form only if they can see that snapshot.
   */
  static boolean allowsWideAggregates(Edge input) {
    return input.closesOnce();
  }
}
