package io.streambox.beam.internal.userstate;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.state.KeyRange;
import io.streambox.beam.internal.state.Lazy;
import org.apache.beam.sdk.state.BagState;

/** Values in the order of their adding. */
final class Bag<T> extends BoundState implements BagState<T> {
  private final StoredValues<T> values;

  Bag(StoredValues<T> values) {
    this.values = values;
  }

  @Override
  public void add(T value) {
    ByteSink encoded = values.encode(value);
    variable().append(KeyRange.NO_KEY, encoded.array(), encoded.size());
  }

  @Override
  public Iterable<T> read() {
    return Lazy.flatMap(stored(KeyRange.ALL), values::decodeAll);
  }

  @Override
  public BagState<T> readLater() {
    return this;
  }
}
