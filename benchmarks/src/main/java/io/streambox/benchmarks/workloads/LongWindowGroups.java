package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.source.GeneratedStream;
import io.streambox.benchmarks.source.Timing;
import java.util.HashMap;
import java.util.Map;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;

/** Groups every record in windows of 100 million records, and then adds up each group. */
public final class LongWindowGroups extends OneStreamWorkload<KV<Long, Long>, Long> {
  private static final long WINDOW_MILLIS = 100 * Timing.WINDOW_MILLIS;

  static final FixedWindows WINDOWS = FixedWindows.of(Duration.millis(WINDOW_MILLIS));

  final int keys;

  private LongWindowGroups(String name, int keys) {
    super(name, new KeyValueGenerator(keys));
    this.keys = keys;
  }

  public static LongWindowGroups ofManyKeys() {
    return new LongWindowGroups("groups", 1_000_000);
  }

  public static LongWindowGroups ofOneKey() {
    return new LongWindowGroups("hotkey", 1);
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> records) {
    return records
        .apply(Window.into(WINDOWS))
        .apply(GroupByKey.create())
        .apply("Add", ParDo.of(new AddFn()));
  }

  static final class AddFn extends DoFn<KV<Long, Iterable<Long>>, KV<Long, Long>> {
    @ProcessElement
    public void process(
        @Element KV<Long, Iterable<Long>> group, OutputReceiver<KV<Long, Long>> out) {
      long sum = 0;
      for (long value : group.getValue()) {
        // The 1 makes every group's sum positive, which reference() relies on.
        sum += value + 1;
      }
      out.output(KV.of(group.getKey(), sum));
    }
  }

  /** Each record adds at least 1, so only a key with no records has a sum of 0. */
  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    Map<Long, long[]> sumsByWindow = new HashMap<>();
    for (long index = 0; index < stream.length(); index++) {
      long millis = stream.eventTimeMillis(index);
      KV<Long, Long> record = stream.record(index, millis);
      long[] sums = sumsByWindow.computeIfAbsent(millis / WINDOW_MILLIS, absent -> new long[keys]);
      sums[record.getKey().intValue()] += record.getValue() + 1;
    }
    Digest.Builder digest = new Digest.Builder();
    sumsByWindow.forEach(
        (window, sums) -> {
          for (long key = 0; key < keys; key++) {
            if (sums[(int) key] > 0) {
              digest.add(
                  window * WINDOW_MILLIS, (window + 1) * WINDOW_MILLIS, key, sums[(int) key]);
            }
          }
        });
    return digest.build();
  }
}
