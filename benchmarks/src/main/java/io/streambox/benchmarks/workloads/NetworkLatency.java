package io.streambox.benchmarks.workloads;

import static org.apache.beam.sdk.values.TypeDescriptors.kvs;
import static org.apache.beam.sdk.values.TypeDescriptors.longs;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import io.streambox.benchmarks.source.Timing;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/**
 * The mean latency between each two hosts. A record is ((source, destination), latency). Results
 * are checked as pairs of longs, so a route becomes one number, and a mean the bits of its double.
 */
final class NetworkLatency extends OneStreamWorkload<KV<KV<Integer, Integer>, Integer>, Long> {
  private static final int HOSTS = 256;
  private static final PairKeyGenerator PINGS = new PairKeyGenerator(HOSTS, HOSTS);

  NetworkLatency() {
    super("netmon", PINGS);
  }

  @Override
  public Timing timing() {
    return Timing.USUAL.withRecordsPerWindow(500_000);
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<KV<Integer, Integer>, Integer>> pings) {
    return pings
        .apply(Window.into(ONE_SECOND))
        .apply(Mean.perKey())
        .apply(
            MapElements.into(kvs(longs(), longs()))
                .via(
                    (KV<KV<Integer, Integer>, Double> route) ->
                        KV.of(
                            (long) route.getKey().getKey() * HOSTS + route.getKey().getValue(),
                            Double.doubleToLongBits(route.getValue()))));
  }

  @Override
  Digest reference(GeneratedStream<KV<KV<Integer, Integer>, Integer>> stream) {
    return Reference.<KV<KV<Integer, Integer>, Integer>, Long>overFixedWindows(
        stream, (pings, results) -> PINGS.totals(pings).emitMeans(results));
  }
}
