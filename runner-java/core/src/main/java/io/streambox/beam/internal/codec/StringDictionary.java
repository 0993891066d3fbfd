package io.streambox.beam.internal.codec;

import java.io.EOFException;
import org.jspecify.annotations.Nullable;

/**
 * The short strings that have been decoded from one field of a record type. Many fields, such as a
 * country or a status, have few values, and to find one here costs less than to allocate it again.
 * A dictionary that fills up is dropped, so a field of unique ids pays only for its first values.
 *
 * <p>Thread-safe without locks. An entry is immutable and is never replaced, so threads come to
 * share the table's cache lines. If they race to add entries, one may be lost and added again.
 */
final class StringDictionary {
  private static final int SLOT_BITS = 12;

  /** Half of the slots stay empty, so that a search soon ends. */
  private static final int MAX_ENTRIES = 1 << (SLOT_BITS - 1);

  /** The text's bytes fill two words, but for the last byte, which has their number. */
  private static final int MAX_TEXT_BYTES = 2 * Long.BYTES - 1;

  private static final int MAX_PROBES = 32;

  private record Entry(long low, long high, String text) {}

  /** A hash table with linear probing, or null once it has filled up. */
  private @Nullable Entry @Nullable [] slots = new Entry[1 << SLOT_BITS];

  private int size;

  /** Reads {@code length} bytes of UTF-8. */
  String read(ByteSource in, int length) throws EOFException {
    @Nullable Entry[] table = slots;
    int start = in.position();
    if (table == null || length > MAX_TEXT_BYTES || start > in.array().length - 2 * Long.BYTES) {
      return in.readUtf8(length);
    }
    in.take(length);
    long low = firstBytes((long) ByteSink.WORDS.get(in.array(), start), length);
    long high =
        firstBytes((long) ByteSink.WORDS.get(in.array(), start + Long.BYTES), length - Long.BYTES)
            | (long) length << (Long.SIZE - Byte.SIZE);
    // The constants are odd and have no pattern, so every bit reaches the top of the product.
    long hash = (low * 0x9e3779b97f4a7c15L + high) * 0xbf58476d1ce4e5b9L;
    int slot = (int) (hash >>> (Long.SIZE - SLOT_BITS));
    for (int probe = 0; probe < MAX_PROBES; probe++) {
      Entry entry = table[slot];
      if (entry == null) {
        break;
      } else if (entry.low == low && entry.high == high) {
        return entry.text;
      }
      slot = (slot + 1) & (table.length - 1);
    }
    in.seek(start);
    String text = in.readUtf8(length);
    if (++size > MAX_ENTRIES) {
      slots = null;
    } else if (table[slot] == null) {
      table[slot] = new Entry(low, high, text);
    }
    return text;
  }

  /** Keeps the first {@code count} bytes of a little-endian word. The count may be out of range. */
  private static long firstBytes(long word, int count) {
    // Two shifts are needed, because Java takes a shift by 64 for a shift by 0.
    int halfOfBits = Math.min(Math.max(count, 0), Long.BYTES) * (Byte.SIZE / 2);
    return word & ~(-1L << halfOfBits << halfOfBits);
  }
}
