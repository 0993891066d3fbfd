package io.streambox.beam.internal.step.pardo;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.fanout.Copier;
import io.streambox.beam.internal.userstate.StateAndTimers;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the steps after a stateful DoFn from changing the DoFn's state. If an object that was read
 * from state is changed in place, the change is stored. An output may contain such objects, so the
 * output is copied.
 *
 * <p>This class is a template for {@link ClassCopy}: each use of it in a job gets its own copy of
 * the class, which the JIT profiles separately.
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
    // State holds no objects, so there is nothing to protect yet, and the output may be the lazy
    // Iterable of a BagState that is too large to copy. Any objects that state holds after this
    // call were decoded for the next step, so their changes must not be stored.
    next.accept(value, timestamp, metadata);
    stateAndTimers.forgetReads();
  }
}
