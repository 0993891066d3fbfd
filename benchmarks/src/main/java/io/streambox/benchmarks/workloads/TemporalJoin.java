package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.join.CoGbkResult;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;
import org.joda.time.Instant;

/**
 * The StreamBox paper's join: each pair of records that have the same 64-bit key and are under half
 * a second apart. Windows of twice that distance overlap by half, so a pair may be in two. It is
 * output only by the window whose first half has the pair's earlier record.
 */
final class TemporalJoin extends TwoStreamWorkload {
  private static final WideKeyValueGenerator PAIRS = new WideKeyValueGenerator(500_000);
  private static final long DISTANCE_MILLIS = 500;
  private static final Sides<KV<Long, Long>> SIDES = new Sides<>();

  TemporalJoin() {
    super("join", PAIRS);
  }

  @Override
  PCollection<KV<Long, Long>> query(
      PCollection<KV<Long, Long>> left, PCollection<KV<Long, Long>> right) {
    return SIDES
        .group(
            left.apply("TimeLeft", ParDo.of(new KeepTimeFn())),
            right.apply("TimeRight", ParDo.of(new KeepTimeFn())),
            SlidingWindows.of(Duration.millis(2 * DISTANCE_MILLIS))
                .every(Duration.millis(DISTANCE_MILLIS)))
        .apply("Pair", ParDo.of(new PairFn()));
  }

  /** Replaces each value with (timestamp in ms, value), since grouping loses timestamps. */
  static final class KeepTimeFn extends DoFn<KV<Long, Long>, KV<Long, KV<Long, Long>>> {
    @ProcessElement
    public void process(
        @Element KV<Long, Long> record,
        @Timestamp Instant time,
        OutputReceiver<KV<Long, KV<Long, Long>>> out) {
      out.output(KV.of(record.getKey(), KV.of(time.getMillis(), record.getValue())));
    }
  }

  static final class PairFn extends DoFn<KV<Long, CoGbkResult>, KV<Long, Long>> {
    @ProcessElement
    public void process(
        @Element KV<Long, CoGbkResult> group,
        IntervalWindow window,
        OutputReceiver<KV<Long, Long>> out) {
      long middle = window.start().getMillis() + DISTANCE_MILLIS;
      for (KV<Long, Long> left : group.getValue().getAll(SIDES.left())) {
        for (KV<Long, Long> right : group.getValue().getAll(SIDES.right())) {
          if (Math.abs(left.getKey() - right.getKey()) < DISTANCE_MILLIS
              && Math.min(left.getKey(), right.getKey()) < middle) {
            out.output(KV.of(group.getKey(), left.getValue() - right.getValue()));
          }
        }
      }
    }
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> left, GeneratedStream<KV<Long, Long>> right) {
    // narrow() generates the same records with small keys, which can index an array, and widen()
    // gives the 64-bit key back. lefts.of(...) is the other stream's records in the same window.
    return Reference.<KV<Long, Long>, Long>overSlidingWindows(
        left.withGenerator(PAIRS.narrow()),
        2 * DISTANCE_MILLIS,
        DISTANCE_MILLIS,
        (lefts, results) -> {
          JoinIndex rights =
              new JoinIndex(lefts.of(right.withGenerator(PAIRS.narrow())), PAIRS.keys());
          lefts.forEachWithTime(
              (record, millis) ->
                  rights.forEachOf(
                      record.getKey(),
                      (value, rightMillis) -> {
                        long earlier = Math.min(millis, rightMillis);
                        if (Math.max(millis, rightMillis) < earlier + DISTANCE_MILLIS
                            && earlier - earlier % DISTANCE_MILLIS == lefts.startMillis()) {
                          results.accept(
                              WideKeyValueGenerator.widen(record.getKey()),
                              record.getValue() - value);
                        }
                      }));
        });
  }
}
