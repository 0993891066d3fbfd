package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.logical.Buffer;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.ParDoOperator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Holds the input of a DoFn with {@code @RequiresStableInput} until that input is in a checkpoint.
 * The rule does nothing for a job that takes no checkpoints.
 */
record AwaitStableInput(boolean takesCheckpoints) implements Rule {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (!takesCheckpoints) {
      return plan;
    }
    // The new edges are numbered, since a ParDo may have no output to name them after.
    AtomicInteger count = new AtomicInteger();
    return plan.replace(
        ParDoOperator.class,
        parDo -> {
          if (!parDo.needs().contains(ParDoOperator.Need.STABLE_INPUT)) {
            return List.of(parDo);
          }
          Edge input = parDo.input();
          Edge stable = input.derive("stable" + count.getAndIncrement(), input.type());
          return List.of(
              new Buffer(
                  parDo.name(),
                  "to wait for a checkpoint",
                  Set.of(Buffer.Guarantee.STABLE_INPUT),
                  input,
                  stable),
              parDo.withInput(stable));
        });
  }
}
