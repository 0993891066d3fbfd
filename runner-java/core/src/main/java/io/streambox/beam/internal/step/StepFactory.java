package io.streambox.beam.internal.step;

import java.util.List;

/** Makes one thread's instance of a step. Thread-safe. */
public interface StepFactory {
  /**
   * Creates the step, and returns the receiver of its input. {@code outputs} has a receiver for
   * each of the step's output PCollections.
   */
  Receiver create(StepContext context, List<Receiver> outputs) throws Exception;

  /**
   * Returns false if the step only encodes its input, and so can share the same object with other
   * steps.
   */
  default boolean mayChangeInput() {
    return true;
  }

  /**
   * Whether the step may still hold an element after the call that passed it, as a sink's buffer
   * does.
   */
  default boolean mayKeepInput() {
    return false;
  }

  /**
   * Returns false if the step creates each output itself, so that no user code can change or reuse
   * that object later.
   */
  default boolean mayReuseOutput() {
    return true;
  }
}
