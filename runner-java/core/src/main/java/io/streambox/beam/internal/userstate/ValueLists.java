package io.streambox.beam.internal.userstate;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.state.KeyRange;
import io.streambox.beam.internal.state.LazyIterables;
import io.streambox.beam.internal.state.StateEntry;
import io.streambox.beam.internal.state.StateVariable;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/**
 * The contents of a bag, map, multimap or ordered list: lists of values, in order of encoded key.
 * This class is for immutable values, which it encodes at once and does not keep. {@link
 * MutableValueLists} is for the others. For one thread.
 */
class ValueLists<T> {
  /** Some of one key's values, in order. A long list comes as several consecutive runs. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
  record Run<T>(byte[] key, Iterator<T> values) {}

  final StoredValues<T> values;

  ValueLists(StoredValues<T> values) {
    this.values = values;
  }

  static <T> ValueLists<T> of(StoredValues<T> values) {
    return values.areImmutable() ? new ValueLists<>(values) : new MutableValueLists<>(values);
  }

  void append(StateVariable variable, byte[] key, T value) {
    ByteSink encoded = values.encode(value);
    variable.append(key, encoded.array(), encoded.size());
  }

  void replace(StateVariable variable, byte[] key, T value) {
    ByteSink encoded = values.encode(value);
    variable.replace(key, encoded.array(), encoded.size());
  }

  void erase(StateVariable variable, KeyRange range) {
    variable.erase(range);
  }

  boolean isEmpty(StateVariable variable, KeyRange range) {
    return variable.isEmpty(range);
  }

  /** Returns the encoded keys, in order. Later additions and removals do not affect the result. */
  Iterable<byte[]> keys(StateVariable variable) {
    return LazyIterables.map(variable.read(KeyRange.ALL, Engine.Detail.KEYS), StateEntry::key);
  }

  /**
   * Returns the values in the range, in order of key. Later additions and removals do not affect
   * the result.
   */
  Iterable<Run<T>> read(StateVariable variable, KeyRange range) {
    return LazyIterables.map(
        variable.read(range, Engine.Detail.VALUES),
        entry -> new Run<>(entry.key(), values.decodeAll(entry)));
  }

  /** Returns the value of a key that has at most one, or {@code absent} if it has none. */
  @Nullable T lookUp(StateVariable variable, byte[] key, @Nullable T absent) {
    ByteSource stored = variable.readValue(key);
    return stored == null ? absent : values.decode(stored);
  }

  /** Whether this holds objects that the DoFn could still change. */
  boolean holdsObjects() {
    return false;
  }

  /** Forgets the objects that have been read. Changes made to them in place are not stored. */
  void forgetReads() {}

  /**
   * Flushes if many objects are held. It is called between two calls of the DoFn in one work item.
   */
  void flushIfLarge(StateVariable variable) {}

  /** Stores the additions and changes that exist only as objects, and forgets those objects. */
  void flush(StateVariable variable) {}
}
