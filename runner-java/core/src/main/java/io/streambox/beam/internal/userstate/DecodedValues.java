package io.streambox.beam.internal.userstate;

import com.google.common.collect.Iterators;
import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.state.KeyRange;
import io.streambox.beam.internal.state.StateEntry;
import io.streambox.beam.internal.state.StateVariable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NoSuchElementException;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The mutable objects that a DoFn has read from one variable's stored lists. Reading a value again
 * gives the same object, and {@link #flush} writes back those that were changed in place.
 *
 * <p>Between two flushes a stored list may be erased, but must not be changed in any other way. A
 * value can therefore be identified by its position. For one thread.
 */
final class DecodedValues<T> {
  /**
   * The most heap for one variable's objects, since state may be far larger than the heap. Once the
   * objects take more than this, the oldest unchanged ones are forgotten.
   */
  static final long MAX_HEAP_BYTES =
      Runtime.getRuntime().maxMemory() / 16 / Runtime.getRuntime().availableProcessors();

  /**
   * This many of the latest objects are kept however large they are, so that a DoFn can work on
   * them together.
   */
  private static final int MIN_OBJECTS = 8;

  private static final int OVERHEAD_BYTES_PER_OBJECT = 192;

  private final StoredValues<T> values;

  /** The objects that were read most recently, oldest first. */
  private Map<Position, Decoded<T>> recent = new LinkedHashMap<>();

  private long recentBytes;

  /**
   * The objects that had been changed when they were evicted from {@link #recent}, and so must be
   * kept until the flush.
   */
  private Map<Position, Decoded<T>> changed = new HashMap<>();

  private boolean isCleared;

  /** Counts the flushes. A position from before a flush is not valid after it. */
  private long flushes;

  /** Identifies a stored value. {@code offset} counts bytes from the start of the key's list. */
  @SuppressWarnings("ArrayRecordComponent") // Compared by its contents, and never changed.
  private record Position(byte[] key, long offset) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Position that
          && offset == that.offset
          && Arrays.equals(key, that.key);
    }

    @Override
    public int hashCode() {
      return 31 * Arrays.hashCode(key) + Long.hashCode(offset);
    }
  }

  /** An object that the DoFn has read, and the stored bytes that it was decoded from. */
  private static final class Decoded<T> {
    final Position position;
    final byte[] stored;
    final T value;
    boolean isReplaced;

    Decoded(Position position, byte[] stored, T value) {
      this.position = position;
      this.stored = stored;
      this.value = value;
    }
  }

  DecodedValues(StoredValues<T> values) {
    this.values = values;
  }

  /** Estimates the heap that it takes to keep one object. */
  static long heapBytesOf(byte[] key, int encodedBytes) {
    return OVERHEAD_BYTES_PER_OBJECT + key.length + 2L * encodedBytes;
  }

  boolean isEmpty() {
    return recent.isEmpty();
  }

  /**
   * Decodes the entries on demand. Each entry has some of one key's encoded values, and becomes a
   * {@code Run} of those values as objects. The entries must include all of each key's values, and
   * must have been read since the last flush.
   */
  Iterable<ValueLists.Run<T>> decode(Iterable<StateEntry> entries) {
    long flushesAtRead = flushes;
    return () -> {
      // This is where the previous entry ended, in an array so that the lambda can update it. An
      // entry with the same key continues that list.
      Position[] end = {new Position(KeyRange.NO_KEY, 0)};
      return Iterators.transform(
          entries.iterator(),
          entry -> {
            long start = Arrays.equals(entry.key(), end[0].key()) ? end[0].offset() : 0;
            end[0] = new Position(entry.key(), start + entry.size());
            return new ValueLists.Run<>(entry.key(), new Cursor(entry, start, flushesAtRead));
          });
    };
  }

  private final class Cursor implements Iterator<T> {
    private final StateEntry entry;
    private final long start;
    private final long flushesAtRead;
    private int consumedBytes;

    Cursor(StateEntry entry, long start, long flushesAtRead) {
      this.entry = entry;
      this.start = start;
      this.flushesAtRead = flushesAtRead;
    }

    @Override
    public boolean hasNext() {
      return consumedBytes < entry.size();
    }

    @Override
    public T next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      Position position = new Position(entry.key(), start + consumedBytes);
      boolean isCurrent = flushes == flushesAtRead;
      Decoded<T> known = isCurrent ? find(position) : null;
      if (known != null) {
        consumedBytes += known.stored.length;
        return known.value;
      }
      int first = entry.offset() + consumedBytes;
      ByteSource in = new ByteSource(entry.bytes(), first, entry.size() - consumedBytes);
      T value = values.decode(in);
      consumedBytes = entry.size() - in.available();
      if (isCurrent) {
        byte[] stored = Arrays.copyOfRange(entry.bytes(), first, entry.offset() + consumedBytes);
        keep(new Decoded<>(position, stored, value));
      }
      return value;
    }
  }

  private @Nullable Decoded<T> find(Position position) {
    Decoded<T> found = recent.get(position);
    return found != null || changed.isEmpty() ? found : changed.get(position);
  }

  private void keep(Decoded<T> latest) {
    recent.put(latest.position, latest);
    recentBytes += heapBytesOf(latest.position.key(), latest.stored.length);
    while (recentBytes > MAX_HEAP_BYTES && recent.size() > MIN_OBJECTS) {
      Decoded<T> oldest = recent.values().iterator().next();
      recent.remove(oldest.position);
      recentBytes -= heapBytesOf(oldest.position.key(), oldest.stored.length);
      if (needsWriting(oldest)) {
        changed.put(oldest.position, oldest);
      }
    }
  }

  /**
   * Records that a map's value under this key was replaced, so that the old object need not be
   * checked for changes.
   */
  void noteReplaced(byte[] key) {
    Decoded<T> replaced = find(new Position(key, 0));
    if (replaced != null) {
      replaced.isReplaced = true;
    }
  }

  /** Records that the variable was cleared, so that no object need be checked for changes. */
  void noteCleared() {
    isCleared = true;
  }

  private boolean needsWriting(Decoded<T> one) {
    return !isCleared && !one.isReplaced && !values.encodesAs(one.value, one.stored);
  }

  void flush(StateVariable variable) {
    if (!recent.isEmpty() && !isCleared) {
      List<Decoded<T>> all = new ArrayList<>(changed.values());
      all.addAll(recent.values());
      NavigableMap<byte[], NavigableMap<Long, Decoded<T>>> changes =
          new TreeMap<>(Arrays::compareUnsigned);
      for (Decoded<T> one : all) {
        if (needsWriting(one)) {
          changes
              .computeIfAbsent(one.position.key(), absent -> new TreeMap<>())
              .put(one.position.offset(), one);
        }
      }
      changes.forEach((key, byOffset) -> rewrite(variable, key, byOffset));
    }
    forget();
    isCleared = false;
    flushes++;
  }

  /**
   * Forgets all the objects. The maps are replaced, because clearing a hash table takes time in
   * proportion to its capacity, and one large work item would slow all later ones.
   */
  void forget() {
    if (!recent.isEmpty()) {
      recent = new LinkedHashMap<>();
      changed = new HashMap<>();
      recentBytes = 0;
    }
  }

  /**
   * Writes a key's list again with the changed values instead of the stored ones. {@code changes}
   * has them by their offset in the list. A list that has been erased has no entries, and so stays
   * erased.
   */
  private void rewrite(StateVariable variable, byte[] key, NavigableMap<Long, Decoded<T>> changes) {
    long start = 0;
    ByteSink patched = new ByteSink();
    for (StateEntry entry : variable.read(KeyRange.only(key), Engine.Detail.VALUES)) {
      patched.clear();
      int copied = 0;
      for (Decoded<T> change : changes.subMap(start, start + entry.size()).values()) {
        int at = (int) (change.position.offset() - start);
        patched.write(entry.bytes(), entry.offset() + copied, at - copied);
        ByteSink encoded = values.encode(change.value);
        patched.write(encoded.array(), 0, encoded.size());
        copied = at + change.stored.length;
      }
      patched.write(entry.bytes(), entry.offset() + copied, entry.size() - copied);
      if (start == 0) {
        variable.replace(key, patched.array(), patched.size());
      } else {
        variable.append(key, patched.array(), patched.size());
      }
      start += entry.size();
    }
  }
}
