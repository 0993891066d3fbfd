package io.streambox.beam.internal.userstate;

import io.streambox.beam.internal.state.StateVariable;
import java.util.function.Supplier;
import org.apache.beam.sdk.state.ReadableState;
import org.apache.beam.sdk.state.State;
import org.jspecify.annotations.Nullable;

/** A state object that serves one work item after another. For one thread. */
abstract class BoundState implements State {
  private @Nullable StateVariable variable;

  final boolean isBound() {
    return variable != null;
  }

  final void bind(StateVariable next) {
    variable = next;
  }

  /** Stores what it has only kept in memory, and forgets the work item. */
  void unbind() {
    variable = null;
  }

  final StateVariable variable() {
    if (variable == null) {
      throw new IllegalStateException("State can be used only in the call that it was passed to");
    }
    return variable;
  }

  /** Whether its values can be changed in place. */
  abstract boolean isMutable();

  /** Whether it has mutable objects that it will store when it is unbound. */
  abstract boolean holdsObjects();

  /** Lets go of the objects that have been read from it, with any changes to them. */
  void forgetReads() {}

  /** It is about to be passed to another call of the DoFn in the same work item. */
  void beginNextCall() {}

  /** A read sees the state as it is then. There is nothing to gain by fetching early. */
  static <T extends @Nullable Object> ReadableState<T> onRead(Supplier<T> read) {
    return new ReadableState<>() {
      @Override
      public T read() {
        return read.get();
      }

      @Override
      public ReadableState<T> readLater() {
        return this;
      }
    };
  }
}
