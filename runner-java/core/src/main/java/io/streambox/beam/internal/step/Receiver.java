package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.codegen.ClassCopy;
import org.jspecify.annotations.Nullable;

/** Receives the elements of a PCollection. For one thread. */
public interface Receiver {
  Receiver DISCARD = (value, timestamp, metadata) -> {};

  /** Returns a copy of a template for a receiver, to be used by one step. */
  static ClassCopy<Receiver> copyOf(Class<? extends Receiver> template) {
    return new ClassCopy<>(Receiver.class, template);
  }

  /** Processes one element. The only exception that it throws is {@link StepFailure}. */
  void accept(@Nullable Object value, long timestamp, Metadata metadata);

  /**
   * Returns false if the receiver only encodes its input. {@link StepFactory#mayChangeInput} gives
   * the planner that answer for a single step. This method differs where elements are only passed
   * on, as by a Flatten or a change of windows, since the receivers downstream then answer.
   */
  default boolean mayChangeInput() {
    return true;
  }
}
