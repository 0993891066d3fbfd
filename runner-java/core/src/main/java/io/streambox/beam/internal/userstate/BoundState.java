package io.streambox.beam.internal.userstate;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.state.KeyRange;
import io.streambox.beam.internal.state.StateEntry;
import io.streambox.beam.internal.state.StateVariable;
import java.util.function.Supplier;
import org.apache.beam.sdk.state.ReadableState;
import org.apache.beam.sdk.state.State;
import org.jspecify.annotations.Nullable;

/** A state object that serves one visit after another. For one thread. */
abstract class BoundState implements State {
  private @Nullable StateVariable variable;

  final boolean isBound() {
    return variable != null;
  }

  final void bind(StateVariable next) {
    variable = next;
  }

  /** Stores what it has only kept in memory, and forgets the visit. */
  void unbind() {
    variable = null;
  }

  final StateVariable variable() {
    if (variable == null) {
      throw new IllegalStateException("State can be used only in the call that it was passed to");
    }
    return variable;
  }

  @Override
  public void clear() {
    variable().erase(KeyRange.ALL);
  }

  public ReadableState<Boolean> isEmpty() {
    return onRead(() -> variable().isEmpty(KeyRange.ALL));
  }

  final Iterable<StateEntry> stored(KeyRange range) {
    return variable().read(range, Engine.Detail.VALUES);
  }

  final Iterable<StateEntry> storedKeys() {
    return variable().read(KeyRange.ALL, Engine.Detail.KEYS);
  }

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
