package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/**
 * The mean of each key's values. Results are checked as longs, so a mean is given as the bits of
 * its double.
 */
final class AveragePerKey extends OneStreamWorkload<KV<Long, Long>, Long> {
  AveragePerKey() {
    super("average", new KeyValueGenerator(SumPerKey.KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> records) {
    return records
        .apply(Window.into(ONE_SECOND))
        .apply(Mean.perKey())
        .apply(Results.of((Double mean) -> Double.doubleToLongBits(mean)));
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    return Reference.<KV<Long, Long>, Long>overFixedWindows(
        stream, (records, results) -> Totals.of(records, SumPerKey.KEYS).emitMeans(results));
  }
}
