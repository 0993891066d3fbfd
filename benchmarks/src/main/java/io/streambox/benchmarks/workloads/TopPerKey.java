package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import java.util.Arrays;
import java.util.List;
import org.apache.beam.sdk.transforms.Top;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/**
 * The ten largest values of each key. Each result is the hash code of that list, which equals the
 * hash code of an array of the same values.
 */
final class TopPerKey extends OneStreamWorkload<KV<Long, Long>, Long> {
  private static final int KEYS = 10_000;
  private static final int KEPT = 10;

  TopPerKey() {
    super("topk", new KeyValueGenerator(KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> records) {
    return records
        .apply(Window.into(ONE_SECOND))
        .apply(Top.largestPerKey(KEPT))
        .apply(Results.of((List<Long> top) -> (long) top.hashCode()));
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    return Reference.<KV<Long, Long>, Long>overFixedWindows(
        stream,
        (records, results) -> {
          long[][] descending = new long[KEYS][KEPT + 1];
          int[] counts = new int[KEYS];
          records.forEach(
              record -> {
                int key = record.getKey().intValue();
                int place = counts[key];
                for (; place > 0 && descending[key][place - 1] < record.getValue(); place--) {
                  descending[key][place] = descending[key][place - 1];
                }
                descending[key][place] = record.getValue();
                counts[key] = Math.min(counts[key] + 1, KEPT);
              });
          for (int key = 0; key < KEYS; key++) {
            if (counts[key] > 0) {
              results.accept(
                  (long) key, Arrays.hashCode(Arrays.copyOf(descending[key], counts[key])));
            }
          }
        });
  }
}
