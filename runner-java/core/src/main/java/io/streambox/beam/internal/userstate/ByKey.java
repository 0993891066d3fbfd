package io.streambox.beam.internal.userstate;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.state.KeyRange;
import io.streambox.beam.internal.state.Lazy;
import io.streambox.beam.internal.state.StateEntry;
import java.util.AbstractMap;
import java.util.Iterator;
import java.util.Map;
import java.util.function.Function;
import org.apache.beam.sdk.state.MapState;
import org.apache.beam.sdk.state.MultimapState;
import org.apache.beam.sdk.state.ReadableState;
import org.apache.beam.sdk.state.ReadableStates;
import org.apache.beam.sdk.state.SetState;
import org.jspecify.annotations.Nullable;

/** A variable whose keys are the user's: a set, a map or a multimap. */
abstract class ByKey<K> extends BoundState {
  final StoredValues<K> keys;

  ByKey(StoredValues<K> keys) {
    this.keys = keys;
  }

  public final void remove(K key) {
    variable().erase(KeyRange.only(keys.encodeKey(key)));
  }

  public final ReadableState<Iterable<K>> keys() {
    return onRead(() -> Lazy.map(storedKeys(), keys::decodeKey));
  }

  public final ReadableState<Boolean> containsKey(K key) {
    KeyRange range = KeyRange.only(keys.encodeKey(key));
    return onRead(() -> !variable().isEmpty(range));
  }

  final <V> Iterable<Map.Entry<K, V>> readEntries(StoredValues<V> values) {
    return Lazy.flatMap(
        stored(KeyRange.ALL),
        entry -> {
          K key = keys.decodeKey(entry);
          return Lazy.<V, Map.Entry<K, V>>map(
                  () -> values.decodeAll(entry),
                  value -> new AbstractMap.SimpleImmutableEntry<>(key, value))
              .iterator();
        });
  }

  static final class AsSet<T> extends ByKey<T> implements SetState<T> {
    AsSet(StoredValues<T> members) {
      super(members);
    }

    @Override
    public void add(T member) {
      variable().replace(keys.encodeKey(member), KeyRange.NO_KEY, 0);
    }

    @Override
    public ReadableState<Boolean> contains(T member) {
      return containsKey(member);
    }

    @Override
    public ReadableState<Boolean> addIfAbsent(T member) {
      boolean absent = variable().isEmpty(KeyRange.only(keys.encodeKey(member)));
      if (absent) {
        add(member);
      }
      return ReadableStates.immediate(absent);
    }

    @Override
    public Iterable<T> read() {
      return Lazy.map(storedKeys(), keys::decodeKey);
    }

    @Override
    public SetState<T> readLater() {
      return this;
    }
  }

  static final class AsMap<K, V> extends ByKey<K> implements MapState<K, V> {
    private final StoredValues<V> values;

    AsMap(StoredValues<K> keys, StoredValues<V> values) {
      super(keys);
      this.values = values;
    }

    @Override
    public void put(K key, V value) {
      ByteSink encoded = values.encode(value);
      variable().replace(keys.encodeKey(key), encoded.array(), encoded.size());
    }

    private @Nullable V lookUp(byte[] key, @Nullable V absent) {
      Iterator<StateEntry> found = stored(KeyRange.only(key)).iterator();
      return found.hasNext() ? values.decode(found.next().values()) : absent;
    }

    @Override
    public ReadableState<V> computeIfAbsent(K key, Function<? super K, ? extends V> compute) {
      V earlier = lookUp(keys.encodeKey(key), null);
      if (earlier == null) {
        put(key, compute.apply(key));
      }
      return onRead(() -> earlier);
    }

    @Override
    public ReadableState<V> get(K key) {
      return getOrDefault(key, null);
    }

    @Override
    public ReadableState<V> getOrDefault(K key, @Nullable V absent) {
      byte[] encoded = keys.encodeKey(key);
      return onRead(() -> lookUp(encoded, absent));
    }

    @Override
    public ReadableState<Iterable<V>> values() {
      return onRead(() -> Lazy.flatMap(stored(KeyRange.ALL), values::decodeAll));
    }

    @Override
    public ReadableState<Iterable<Map.Entry<K, V>>> entries() {
      return onRead(() -> readEntries(values));
    }
  }

  static final class AsMultimap<K, V> extends ByKey<K> implements MultimapState<K, V> {
    private final StoredValues<V> values;

    AsMultimap(StoredValues<K> keys, StoredValues<V> values) {
      super(keys);
      this.values = values;
    }

    @Override
    public void put(K key, V value) {
      ByteSink encoded = values.encode(value);
      variable().append(keys.encodeKey(key), encoded.array(), encoded.size());
    }

    @Override
    public ReadableState<Iterable<V>> get(K key) {
      KeyRange range = KeyRange.only(keys.encodeKey(key));
      return onRead(() -> Lazy.flatMap(stored(range), values::decodeAll));
    }

    @Override
    public ReadableState<Iterable<Map.Entry<K, V>>> entries() {
      return onRead(() -> readEntries(values));
    }
  }
}
