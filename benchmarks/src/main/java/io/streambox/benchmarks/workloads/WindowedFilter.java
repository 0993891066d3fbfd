package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;

/** The records of one stream that are above the other's mean, which is a side input. */
final class WindowedFilter extends TwoStreamWorkload {
  private static final int KEYS = 10_000;

  WindowedFilter() {
    super("filter", new KeyValueGenerator(KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(
      PCollection<KV<Long, Long>> left, PCollection<KV<Long, Long>> right) {
    PCollectionView<Double> mean =
        left.apply(Values.create())
            .apply("WindowLeft", Window.into(ONE_SECOND))
            .apply(Mean.<Long>globally().asSingletonView());
    return right.apply("WindowRight", Window.into(ONE_SECOND)).apply(AboveFn.of(mean));
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> left, GeneratedStream<KV<Long, Long>> right) {
    return Reference.<KV<Long, Long>, Long>overFixedWindows(
        right,
        (rights, results) -> {
          // rights.of(left) is the left stream's records in the same window.
          double mean = Totals.of(rights.of(left), KEYS).meanOfAll();
          rights.forEach(
              record -> {
                if (record.getValue() > mean) {
                  results.accept(record.getKey(), record.getValue());
                }
              });
        });
  }
}
