package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Reference;
import java.util.function.ObjLongConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.beam.sdk.values.KV;

/**
 * A sum and a count for each key, for the reference implementations. Keys must be small integers.
 */
final class Totals {
  final long[] sums;
  final long[] counts;

  Totals(int keys) {
    sums = new long[keys];
    counts = new long[keys];
  }

  static Totals of(Reference.Records<KV<Long, Long>> records, int keys) {
    Totals totals = new Totals(keys);
    records.forEach(record -> totals.add(record.getKey().intValue(), record.getValue()));
    return totals;
  }

  void add(int key, long value) {
    sums[key] += value;
    counts[key]++;
  }

  /** Returns the keys that have records. */
  IntStream keys() {
    return IntStream.range(0, counts.length).filter(key -> counts[key] > 0);
  }

  /**
   * Returns a key's mean. While the sum is under 2^53, adding doubles in any order gives exactly
   * this.
   */
  double mean(int key) {
    return (double) sums[key] / counts[key];
  }

  /** Passes each key's mean to the consumer, as the bits of the double. */
  void emitMeans(ObjLongConsumer<Long> results) {
    keys().forEach(key -> results.accept((long) key, Double.doubleToLongBits(mean(key))));
  }

  /** Returns the mean over all keys, or NaN if there are no records. */
  double meanOfAll() {
    return (double) LongStream.of(sums).sum() / LongStream.of(counts).sum();
  }
}
