package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;

/** The number of records in each session of each key. A session has twelve records on average. */
public final class SessionCounts extends OneStreamWorkload<KV<Long, Long>, Long> {
  private static final int KEYS = 100_000;
  private static final long GAP_MILLIS = 250;

  public SessionCounts() {
    super("sessions", new KeyValueGenerator(KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> records) {
    return records
        .apply(Window.into(Sessions.withGapDuration(Duration.millis(GAP_MILLIS))))
        .apply(Count.perKey());
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    long[] starts = new long[KEYS];
    long[] ends = new long[KEYS];
    long[] counts = new long[KEYS];
    Digest.Builder digest = new Digest.Builder();
    IntConsumer close =
        key -> {
          if (counts[key] > 0) {
            digest.add(starts[key], ends[key], (long) key, counts[key]);
          }
        };
    Reference.inOrderOfTime(
        stream,
        (record, millis) -> {
          int key = record.getKey().intValue();
          if (millis >= ends[key]) {
            close.accept(key);
            starts[key] = millis;
            counts[key] = 0;
          }
          ends[key] = millis + GAP_MILLIS;
          counts[key]++;
        });
    IntStream.range(0, KEYS).forEach(close);
    return digest.build();
  }
}
