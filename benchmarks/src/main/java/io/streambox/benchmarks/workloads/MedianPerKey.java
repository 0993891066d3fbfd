package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/** The upper median for each key. Nothing can be combined early: every record is grouped. */
public final class MedianPerKey extends Workload<KV<Long, Long>, Long> {
  private static final int KEYS = 10_000;

  public MedianPerKey() {
    super("median", new KeyValueGenerator(KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> records) {
    return records
        .apply(Window.into(ONE_SECOND))
        .apply(GroupByKey.create())
        .apply("Median", ParDo.of(new MedianFn()));
  }

  static final class MedianFn extends DoFn<KV<Long, Iterable<Long>>, KV<Long, Long>> {
    @ProcessElement
    public void process(
        @Element KV<Long, Iterable<Long>> group, OutputReceiver<KV<Long, Long>> out) {
      long[] values = new long[128];
      int count = 0;
      for (long value : group.getValue()) {
        if (count == values.length) {
          values = Arrays.copyOf(values, 2 * count);
        }
        values[count++] = value;
      }
      Arrays.sort(values, 0, count);
      out.output(KV.of(group.getKey(), values[count / 2]));
    }
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    return Reference.<KV<Long, Long>, Long>overFixedWindows(
        stream,
        (records, results) -> {
          Map<Long, LongStream.Builder> groups = new HashMap<>();
          records.forEach(
              record ->
                  groups
                      .computeIfAbsent(record.getKey(), unused -> LongStream.builder())
                      .add(record.getValue()));
          groups.forEach(
              (key, group) -> {
                long[] sorted = group.build().sorted().toArray();
                results.accept(key, sorted[sorted.length / 2]);
              });
        });
  }
}
