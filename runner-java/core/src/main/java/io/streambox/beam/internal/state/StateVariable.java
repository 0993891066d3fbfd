package io.streambox.beam.internal.state;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.engine.Engine;
import java.util.Iterator;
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

  private int inlinedOffset;
  private int inlinedSize;

  /** The variable's current contents, for as long as they are known here and are small. */
  private @Nullable LocalEntries localCopy;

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
    LocalEntries local = localCopy();
    if (local == null) {
      return LazyIterables.flatMap(
          workItem.mutations.query(workItem.index, number, range, detail),
          page ->
              StateEntry.readAll(page.bytes(), page.offset(), page.bytes().length - page.offset())
                  .iterator());
    }
    return local.read(range, detail);
  }

  /**
   * Writes the values that arrived with the work item, end to end and without their keys. Returns
   * false instead if the variable was not inlined, or has since been used.
   */
  public boolean copyInlined(ByteSink out) {
    if (inlined == null) {
      return false;
    }
    for (StateEntry entry : StateEntry.readAll(inlined, inlinedOffset, inlinedSize)) {
      out.write(entry.bytes(), entry.offset(), entry.size());
    }
    return true;
  }

  public boolean isEmpty(KeyRange range) {
    LocalEntries local = localCopy();
    return local != null
        ? local.isEmpty(range)
        : !read(range, Engine.Detail.FIRST_KEY).iterator().hasNext();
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
    return readValue(KeyRange.NO_KEY);
  }

  /**
   * Returns the value of a key that has at most one, or null if it has none. The result is valid
   * until the variable is changed.
   */
  public @Nullable ByteSource readValue(byte[] key) {
    LocalEntries local = localCopy();
    if (local != null) {
      return local.valuesOf(key);
    }
    Iterator<StateEntry> entries = read(KeyRange.only(key), Engine.Detail.VALUES).iterator();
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
    write(key, /* replaces= */ false, values, size);
  }

  public void replace(byte[] key, byte[] values, int size) {
    write(key, /* replaces= */ true, values, size);
  }

  private void write(byte[] key, boolean replaces, byte[] values, int size) {
    workItem.mutations.write(workItem.index, number, key, replaces, values, size);
    LocalEntries local = localCopy();
    if (local != null && (long) local.size() + key.length + size <= MAX_COPIED_BYTES) {
      local.write(key, replaces, values, size);
    } else {
      localCopy = null;
    }
  }

  public void erase(KeyRange range) {
    workItem.mutations.erase(workItem.index, number, range);
    if (range.isAll()) {
      // The variable is now as if it had arrived empty. NO_KEY serves here only as an empty array.
      inlined = KeyRange.NO_KEY;
      inlinedOffset = inlinedSize = 0;
      localCopy = null;
      return;
    }
    LocalEntries local = localCopy();
    if (local != null) {
      local.erase(range);
    }
  }

  /**
   * Returns the local copy, which is made from the inlined bytes on first use, or null if the
   * variable must be read from the engine.
   */
  private @Nullable LocalEntries localCopy() {
    if (inlined != null) {
      localCopy = new LocalEntries(inlined, inlinedOffset, inlinedSize);
      inlined = null;
    }
    return localCopy;
  }
}
