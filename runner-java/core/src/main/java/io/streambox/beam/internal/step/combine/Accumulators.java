package io.streambox.beam.internal.step.combine;

import io.streambox.beam.internal.bundle.Metadata;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A hash table of the accumulators of one window or slice, by the structural value of their key.
 * {@link FoldInputsStep} probes the slots itself, so that a key's {@code equals} is called from a
 * call site where the JIT sees only one type of key. For one thread.
 */
final class Accumulators {
  static final class Entry {
    final @Nullable Object structuralKey;
    final int hash;
    final @Nullable Object key;
    Object accumulator;

    Entry(@Nullable Object structuralKey, int hash, @Nullable Object key, Object accumulator) {
      this.structuralKey = structuralKey;
      this.hash = hash;
      this.key = key;
      this.accumulator = accumulator;
    }
  }

  /**
   * Probing stops after this many slots, which limits the cost of keys whose hash codes collide.
   */
  static final int MAX_PROBES = 64;

  /**
   * The timestamp with which the accumulators are emitted. It and {@link #metadata} come from one
   * of the inputs, and so put the output in the right window or slice.
   */
  final long timestamp;

  final Metadata metadata;

  /** The entries in order of arrival, which is also their order in memory. */
  final List<Entry> entries = new ArrayList<>();

  /**
   * The table uses open addressing and is at most a quarter full, because each collision costs a
   * mispredicted branch.
   */
  @Nullable Entry[] slots = new Entry[4];

  Accumulators(long timestamp, Metadata metadata) {
    this.timestamp = timestamp;
    this.metadata = metadata;
  }

  /**
   * Mixes a key's hash code by Fibonacci hashing, whose multiplier is 2^64 divided by the golden
   * ratio.
   */
  static int hash(int hashCode) {
    return (int) ((hashCode * 0x9e3779b97f4a7c15L) >>> Integer.SIZE);
  }

  /**
   * Returns the slot to try at probe number {@code probe}, counted from 0. It uses the hash's top
   * bits, which spread consecutive keys most evenly.
   */
  static int slotOf(int hash, int probe, int slotCount) {
    return ((hash >>> Integer.numberOfLeadingZeros(slotCount - 1)) + probe) & (slotCount - 1);
  }

  void add(Entry entry) {
    entries.add(entry);
    if (4 * entries.size() <= slots.length) {
      place(entry);
      return;
    }
    slots = new Entry[2 * slots.length];
    entries.forEach(this::place);
  }

  /**
   * Puts an entry in a free slot. If {@link #MAX_PROBES} probes find none, the entry is still
   * emitted but is never found again, and its key gets another accumulator.
   */
  private void place(Entry entry) {
    for (int probe = 0; probe < MAX_PROBES; probe++) {
      int slot = slotOf(entry.hash, probe, slots.length);
      if (slots[slot] == null) {
        slots[slot] = entry;
        return;
      }
    }
  }
}
