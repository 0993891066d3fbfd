package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import java.util.BitSet;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/** The sum for each key: a combine with one result for every ten records. */
public final class SumPerKey extends Workload<KV<Long, Long>, Long> {
  static final int KEYS = 100_000;

  public SumPerKey() {
    super("sum", new KeyValueGenerator(KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> records) {
    return records.apply(Window.into(ONE_SECOND)).apply(Sum.longsPerKey());
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    return Reference.<KV<Long, Long>, Long>overFixedWindows(
        stream,
        (records, results) -> {
          long[] sums = new long[KEYS];
          BitSet seen = new BitSet(KEYS);
          records.forEach(
              record -> {
                int key = record.getKey().intValue();
                sums[key] += record.getValue();
                seen.set(key);
              });
          seen.stream().forEach(key -> results.accept((long) key, sums[key]));
        });
  }
}
