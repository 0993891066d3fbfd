package io.streambox.beam.internal.state;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.NavigableMap;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;

/**
 * A range of the keys within one state variable. Keys are ordered as unsigned bytes.
 *
 * @param limit the first key after the range, or null if there is none
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
public record KeyRange(byte[] first, byte @Nullable [] limit) {
  /** The only key of a variable that is not a map, a set or an ordered list. */
  @SuppressWarnings("MutablePublicArray") // It is empty.
  public static final byte[] NO_KEY = new byte[0];

  public static final KeyRange ALL = new KeyRange(NO_KEY, null);

  /** Returns the range that contains only this key. */
  public static KeyRange only(byte[] key) {
    // The next possible key is this key followed by a zero byte.
    return new KeyRange(key, Arrays.copyOf(key, key.length + 1));
  }

  /** Returns the keys of an ordered list from one sort key up to, but not including, another. */
  public static KeyRange ofSortKeys(long first, long limit) {
    return new KeyRange(sortKey(first), sortKey(Math.max(first, limit)));
  }

  /**
   * Encodes an ordered list's sort key, such as a timestamp, so that the order of its bytes is the
   * order of the numbers.
   */
  public static byte[] sortKey(long value) {
    return ByteBuffer.allocate(Long.BYTES).putLong(value ^ Long.MIN_VALUE).array();
  }

  public static long valueOfSortKey(byte[] key) {
    return ByteBuffer.wrap(key).getLong() ^ Long.MIN_VALUE;
  }

  public boolean isAll() {
    return first.length == 0 && limit == null;
  }

  /**
   * Returns the variable number in the address that ends the range. A range with no limit ends
   * where the next variable starts.
   */
  int limitVariable(int variable) {
    return limit == null ? variable + 1 : variable;
  }

  byte[] limitKey() {
    return limit == null ? NO_KEY : limit;
  }

  /** Returns a view of the part of the map that is in this range. */
  public <V> SortedMap<byte[], V> of(NavigableMap<byte[], V> map) {
    return limit == null ? map.tailMap(first) : map.subMap(first, limit);
  }
}
