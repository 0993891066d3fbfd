package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import org.apache.beam.sdk.transforms.join.CoGbkResult;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/**
 * A CoGroupByKey with groups of about a hundred values. Each key's result is its left sum minus its
 * right sum.
 */
final class CoGroupedSums extends TwoStreamWorkload {
  private static final int KEYS = 10_000;
  private static final Sides<Long> SIDES = new Sides<>();

  CoGroupedSums() {
    super("cogroup", new KeyValueGenerator(KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(
      PCollection<KV<Long, Long>> left, PCollection<KV<Long, Long>> right) {
    return SIDES.group(left, right, ONE_SECOND).apply(Results.of(CoGroupedSums::balance));
  }

  private static long balance(CoGbkResult group) {
    long balance = 0;
    for (long value : group.getAll(SIDES.left())) {
      balance += value;
    }
    for (long value : group.getAll(SIDES.right())) {
      balance -= value;
    }
    return balance;
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> left, GeneratedStream<KV<Long, Long>> right) {
    return Reference.<KV<Long, Long>, Long>overFixedWindows(
        left,
        (lefts, results) -> {
          Totals totals = Totals.of(lefts, KEYS);
          // lefts.of(right) is the right stream's records in the same window.
          lefts.of(right).forEach(each -> totals.add(each.getKey().intValue(), -each.getValue()));
          totals.keys().forEach(key -> results.accept((long) key, totals.sums[key]));
        });
  }
}
