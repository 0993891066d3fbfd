package io.streambox.benchmarks.workloads;

import static org.apache.beam.sdk.values.TypeDescriptors.kvs;
import static org.apache.beam.sdk.values.TypeDescriptors.longs;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import java.util.function.Function;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Distinct;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/** How many different values each key has. A key has about 100 records, with 64 possible values. */
final class UniqueCountPerKey extends OneStreamWorkload<KV<Long, Long>, Long> {
  private static final int KEYS = 10_000;

  UniqueCountPerKey() {
    super("unique", new KeyValueGenerator(KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> records) {
    return records
        .apply(MapElements.into(kvs(longs(), longs())).via(UniqueCountPerKey::narrow))
        .apply(Window.into(ONE_SECOND))
        .apply(Distinct.create())
        .apply(Count.perKey());
  }

  @Override
  public Function<KV<Long, Long>, ?> codeForEachRecord() {
    return UniqueCountPerKey::narrow;
  }

  /** Reduces the value to one of 64. */
  private static KV<Long, Long> narrow(KV<Long, Long> record) {
    return KV.of(record.getKey(), record.getValue() % Long.SIZE);
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    return Reference.<KV<Long, Long>, Long>overFixedWindows(
        stream,
        (records, results) -> {
          // Each key has a set of 64 bits. Java takes a shift's distance modulo 64, as narrow()
          // does.
          long[] seen = new long[KEYS];
          records.forEach(record -> seen[record.getKey().intValue()] |= 1L << record.getValue());
          for (int key = 0; key < KEYS; key++) {
            if (seen[key] != 0) {
              results.accept((long) key, Long.bitCount(seen[key]));
            }
          }
        });
  }
}
