package io.streambox.benchmarks.workloads;

import static org.apache.beam.sdk.values.TypeDescriptors.kvs;
import static org.apache.beam.sdk.values.TypeDescriptors.longs;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/**
 * The mean of all of a window's values. Results are checked as pairs of a key and a long, so the
 * mean is given as the bits of its double, under the key 0.
 */
final class AverageOfAll extends OneStreamWorkload<KV<Long, Long>, Long> {
  private static final int KEYS = 10_000;

  AverageOfAll() {
    super("averageall", new KeyValueGenerator(KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> records) {
    return records
        .apply(Values.create())
        .apply(Window.into(ONE_SECOND))
        .apply(Mean.<Long>globally().withoutDefaults())
        .apply(
            MapElements.into(kvs(longs(), longs()))
                .via((Double mean) -> KV.of(0L, Double.doubleToLongBits(mean))));
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    return Reference.<KV<Long, Long>, Long>overFixedWindows(
        stream,
        (records, results) -> {
          double mean = Totals.of(records, KEYS).meanOfAll();
          if (!Double.isNaN(mean)) {
            results.accept(0L, Double.doubleToLongBits(mean));
          }
        });
  }
}
