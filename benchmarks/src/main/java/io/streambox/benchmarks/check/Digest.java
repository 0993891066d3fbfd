package io.streambox.benchmarks.check;

import io.streambox.benchmarks.source.SplitMix;

/**
 * An order-independent summary of (window, key, value) results: their number and the sum of their
 * hashes. The hashes are added because, under exclusive-or, a result delivered twice would cancel
 * itself.
 */
public record Digest(long results, long checksum) {
  public static final Digest EMPTY = new Digest(0, 0);

  public Digest plus(Digest other) {
    return new Digest(results + other.results, checksum + other.checksum);
  }

  /**
   * Throws unless this digest of a pipeline's output equals the digest that the reference computed.
   */
  public void verify(Digest expected, String what) {
    if (!equals(expected)) {
      throw new WrongOutputException(what + " produced " + this + "; expected " + expected);
    }
  }

  @Override
  public String toString() {
    return "%d results with checksum %016x".formatted(results, checksum);
  }

  /** Not thread-safe: each thread builds its own digest, and they are added. */
  public static final class Builder {
    private long results;
    private long checksum;

    public void add(long windowStartMillis, long windowEndMillis, Object key, long value) {
      checksum += SplitMix.at(hash(windowStartMillis, windowEndMillis, key), value);
      results++;
    }

    /**
     * Adds a part of the sum of one window and key. Each unit of the sum counts as a result, so the
     * digest is the same however the sum is divided into parts.
     */
    public void addPartialSum(long windowStartMillis, long windowEndMillis, Object key, long part) {
      checksum += hash(windowStartMillis, windowEndMillis, key) * part;
      results += part;
    }

    public Digest build() {
      return new Digest(results, checksum);
    }

    private static long hash(long windowStartMillis, long windowEndMillis, Object key) {
      // SplitMix.at serves here as a hash of two longs.
      return SplitMix.at(SplitMix.at(windowStartMillis, windowEndMillis), hash(key));
    }

    private static long hash(Object key) {
      if (key instanceof Long number) {
        return number;
      }
      if (key instanceof String text) {
        return fnv1a(text);
      }
      throw new IllegalArgumentException("no digest is defined for keys of " + key.getClass());
    }

    // String.hashCode collides on keys as short as "Aa" and "BB".
    private static long fnv1a(String text) {
      long hash = 0xcbf29ce484222325L;
      for (int i = 0; i < text.length(); i++) {
        hash = (hash ^ text.charAt(i)) * 0x100000001b3L;
      }
      return hash;
    }
  }
}
