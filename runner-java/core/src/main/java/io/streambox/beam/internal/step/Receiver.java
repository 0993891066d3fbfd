package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.Metadata;
import org.jspecify.annotations.Nullable;

/** Receives the elements of a PCollection. For one thread. */
public interface Receiver {
  Receiver DISCARD = (value, timestamp, metadata) -> {};

  /** Processes one element. The only exception that it throws is {@link StepFailure}. */
  void accept(@Nullable Object value, long timestamp, Metadata metadata);

  /**
   * Returns false if the receiver only encodes its input. Unlike {@link
   * StepFactory#mayChangeInput}, which the planner asks of a single step, this sees through steps
   * such as Flatten that have no receiver of their own.
   */
  default boolean mayChangeInput() {
    return true;
  }
}
