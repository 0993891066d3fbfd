package io.streambox.beam.internal.state;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.engine.Engine;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One state variable during one work item, as lists of encoded values by key. A key here is within
 * the variable, such as a map's key, and is not the work item's key. A small variable arrives
 * inlined in the work item, and is read from a local copy. A large variable is read from the
 * engine. Every change goes to the task's {@link Mutations}. For one thread.
 */
public final class StateVariable {
  private static final int MAX_COPIED_BYTES = 16 << 10;

  private final WorkItem workItem;

  /** The variable's index among the DoFn's state variables. */
  private final int number;

  /**
   * The bytes that arrived with the work item. Null if the variable was not inlined, or has since
   * been changed or turned into {@link #localCopy}.
   */
  private byte @Nullable [] inlined;

  private final int inlinedOffset;
  private final int inlinedSize;

  /**
   * The variable's current contents, for as long as they are known here and are small. {@code
   * copiedBytes} estimates their size, and the copy is dropped once that exceeds {@link
   * #MAX_COPIED_BYTES}.
   */
  private @Nullable NavigableMap<byte[], ByteSink> localCopy;

  private int copiedBytes;

  StateVariable(WorkItem workItem, int number, byte @Nullable [] inlined, int offset, int size) {
    this.workItem = workItem;
    this.number = number;
    this.inlined = inlined;
    this.inlinedOffset = offset;
    this.inlinedSize = size;
  }

  /**
   * Returns the entries in the range, in order of key. {@code detail} says whether to read keys
   * with values, only keys, or only the first key. Later changes to the variable do not affect the
   * result.
   */
  public Iterable<StateEntry> read(KeyRange range, Engine.Detail detail) {
    NavigableMap<byte[], ByteSink> local = localCopy();
    if (local == null) {
      return LazyIterables.flatMap(
          workItem.mutations.query(workItem.index, number, range, detail),
          page ->
              StateEntry.readAll(page.bytes(), page.offset(), page.bytes().length - page.offset())
                  .iterator());
    }
    List<StateEntry> entries = new ArrayList<>();
    for (Map.Entry<byte[], ByteSink> entry : range.of(local).entrySet()) {
      // NO_KEY serves here only as an empty array.
      byte[] values =
          detail == Engine.Detail.VALUES ? entry.getValue().toByteArray() : KeyRange.NO_KEY;
      entries.add(new StateEntry(entry.getKey(), values, 0, values.length));
      if (detail == Engine.Detail.FIRST_KEY) {
        break;
      }
    }
    return entries;
  }

  public boolean isEmpty(KeyRange range) {
    return !read(range, Engine.Detail.FIRST_KEY).iterator().hasNext();
  }

  /** Returns the value of a variable that has at most one value, or null if it has none. */
  public @Nullable ByteSource readValue() {
    if (inlined != null) {
      // The one entry starts with the sizes of its key, which is empty, and of its value.
      int headerBytes = 2 * Integer.BYTES;
      return inlinedSize == 0
          ? null
          : new ByteSource(inlined, inlinedOffset + headerBytes, inlinedSize - headerBytes);
    }
    Iterator<StateEntry> entries = read(KeyRange.ALL, Engine.Detail.VALUES).iterator();
    return entries.hasNext() ? entries.next().values() : null;
  }

  /**
   * Sets the value of a variable that has at most one value. No local copy is kept, since the
   * caller caches the value itself.
   */
  public void writeValue(ByteSink value) {
    workItem.mutations.write(
        workItem.index, number, KeyRange.NO_KEY, /* replaces= */ true, value.array(), value.size());
    inlined = null;
    localCopy = null;
  }

  /** Appends the first {@code size} bytes of {@code values} to the key's list. */
  public void append(byte[] key, byte[] values, int size) {
    write(key, false, values, size);
  }

  public void replace(byte[] key, byte[] values, int size) {
    write(key, true, values, size);
  }

  private void write(byte[] key, boolean replaces, byte[] values, int size) {
    workItem.mutations.write(workItem.index, number, key, replaces, values, size);
    NavigableMap<byte[], ByteSink> local = localCopy();
    copiedBytes += Math.min(key.length + size, MAX_COPIED_BYTES + 1);
    if (local == null || copiedBytes > MAX_COPIED_BYTES) {
      localCopy = null;
      copiedBytes = 0;
      return;
    }
    ByteSink stored = local.computeIfAbsent(key, absent -> new ByteSink());
    if (replaces && stored.size() > 0) {
      copiedBytes -= key.length + stored.size();
      stored.clear();
    }
    stored.write(values, 0, size);
  }

  public void erase(KeyRange range) {
    workItem.mutations.erase(workItem.index, number, range);
    if (range.equals(KeyRange.ALL)) {
      inlined = null;
      localCopy = new TreeMap<>(Arrays::compareUnsigned);
      copiedBytes = 0;
      return;
    }
    NavigableMap<byte[], ByteSink> local = localCopy();
    if (local != null) {
      range.of(local).clear();
    }
  }

  /**
   * Returns the local copy, which is made from the inlined bytes on first use, or null if the
   * variable must be read from the engine.
   */
  private @Nullable NavigableMap<byte[], ByteSink> localCopy() {
    if (inlined != null) {
      localCopy = new TreeMap<>(Arrays::compareUnsigned);
      for (StateEntry entry : StateEntry.readAll(inlined, inlinedOffset, inlinedSize)) {
        ByteSink values = new ByteSink();
        values.write(entry.bytes(), entry.offset(), entry.size());
        localCopy.put(entry.key(), values);
      }
      copiedBytes = inlinedSize;
      inlined = null;
    }
    return localCopy;
  }
}
