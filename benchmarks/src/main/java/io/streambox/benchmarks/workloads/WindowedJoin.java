package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.join.CoGbkResult;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/**
 * The StreamBox-HBM paper's temporal join: each pair of records with the same key and window. There
 * is about one pair for each left record.
 */
final class WindowedJoin extends TwoStreamWorkload {
  private static final int KEYS = 500_000;
  private static final Sides<Long> SIDES = new Sides<>();

  WindowedJoin() {
    super("windowjoin", new KeyValueGenerator(KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(
      PCollection<KV<Long, Long>> left, PCollection<KV<Long, Long>> right) {
    return SIDES.group(left, right, ONE_SECOND).apply("Pair", ParDo.of(new PairFn()));
  }

  static final class PairFn extends DoFn<KV<Long, CoGbkResult>, KV<Long, Long>> {
    @ProcessElement
    public void process(@Element KV<Long, CoGbkResult> group, OutputReceiver<KV<Long, Long>> out) {
      for (long left : group.getValue().getAll(SIDES.left())) {
        for (long right : group.getValue().getAll(SIDES.right())) {
          out.output(KV.of(group.getKey(), left - right));
        }
      }
    }
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> left, GeneratedStream<KV<Long, Long>> right) {
    return Reference.<KV<Long, Long>, Long>overFixedWindows(
        left,
        (lefts, results) -> {
          // lefts.of(right) is the right stream's records in the same window.
          JoinIndex rights = new JoinIndex(lefts.of(right), KEYS);
          lefts.forEach(
              record ->
                  rights.forEachOf(
                      record.getKey(),
                      (value, millis) ->
                          results.accept(record.getKey(), record.getValue() - value)));
        });
  }
}
