package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.beam.pipeline.HarnessTransform;
import io.streambox.beam.internal.step.StepFactory;
import java.util.function.Function;

/** What one step of a stage runs. */
sealed interface StepCode {
  /** Java that is called directly. The factory is made once the encodings have been chosen. */
  record Compiled(Function<Encodings, StepFactory> factory) implements StepCode {}

  /**
   * A transform for an SDK harness. A stage's first one is given all of the stage's side inputs.
   */
  record Portable(HarnessTransform transform, SideInputPlan sideInputs) implements StepCode {}

  /** Passes on the elements of all its inputs, in a stage of either kind. */
  record Flatten() implements StepCode {}

  /** Writes rows to one of the engine's ports, in a stage of either kind. */
  record Write(RowChannel rows, int port) implements StepCode {}
}
