package io.streambox.beam.internal.codec;

import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The objects, strings and classes that one Java serialisation stream has held so far. The stream
 * refers back to each by its index here, which the specification calls a handle. That is how it
 * keeps shared references and cycles. For one thread.
 */
final class SerialHandles {
  /** Up to this many entries are searched one by one, which is faster than hashing them. */
  private static final int MAX_SCANNED = 48;

  private @Nullable Object[] entries;
  private int size;

  /** The handles of the first {@link #indexed} entries, or null until a search has needed them. */
  private @Nullable IdentityHashMap<@Nullable Object, Integer> index;

  private int indexed;

  SerialHandles(Object[] first) {
    entries = Arrays.copyOf(first, first.length + 12);
    size = first.length;
  }

  /** Returns the new entry's handle. An object that does not exist yet is added as null. */
  int add(@Nullable Object entry) {
    if (size == entries.length) {
      entries = Arrays.copyOf(entries, 2 * size);
    }
    entries[size] = entry;
    return size++;
  }

  void set(int handle, Object entry) {
    entries[handle] = entry;
  }

  Object get(int handle) {
    return Objects.requireNonNull(entries[handle]);
  }

  /** Returns the latest handle of this very object, or -1. */
  int find(Object entry) {
    if (size <= MAX_SCANNED) {
      int handle = size - 1;
      while (handle >= 0 && entries[handle] != entry) {
        handle--;
      }
      return handle;
    }
    if (index == null) {
      index = new IdentityHashMap<>();
    }
    for (; indexed < size; indexed++) {
      index.put(entries[indexed], indexed);
    }
    return index.getOrDefault(entry, -1);
  }

  Object[] toArray() {
    return Arrays.copyOf(entries, size);
  }
}
