package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.userstate.StateAndTimers;
import org.jspecify.annotations.Nullable;

/**
 * A {@link ClassCopy} template: keeps the steps after a stateful DoFn from changing its state.
 * Changes in place to the objects in state are stored, and an output may contain such objects.
 */
final class StatefulOutputStep implements Receiver {
  private final StateAndTimers stateAndTimers;
  private final Copier copier;
  private final Receiver next;

  StatefulOutputStep(StateAndTimers stateAndTimers, Copier copier, Receiver next) {
    this.stateAndTimers = stateAndTimers;
    this.copier = copier;
    this.next = next;
  }

  @Override
  public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
    if (stateAndTimers.holdsObjects()) {
      next.accept(copier.copy(value), timestamp, metadata);
      return;
    }
    // The output may be a bag that has not been read yet, and is too large to copy. Any objects
    // that state holds after this call are then the next step's own.
    next.accept(value, timestamp, metadata);
    stateAndTimers.forgetReads();
  }
}
