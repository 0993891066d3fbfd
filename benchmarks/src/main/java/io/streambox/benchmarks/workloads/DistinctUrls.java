package io.streambox.benchmarks.workloads;

import static org.apache.beam.sdk.values.TypeDescriptors.longs;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import java.util.BitSet;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Distinct;
import org.apache.beam.sdk.transforms.Keys;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/**
 * How many different URLs a window has. Each is a 64-bit identifier, one of half a million. Results
 * are checked as pairs, so the count is given under the key 0.
 */
final class DistinctUrls extends OneStreamWorkload<KV<Long, Long>, Long> {
  private static final WideKeyValueGenerator VISITS = new WideKeyValueGenerator(500_000);

  DistinctUrls() {
    super("distinct", VISITS);
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> visits) {
    return visits
        .apply(Keys.create())
        .apply(Window.into(ONE_SECOND))
        .apply(Distinct.create())
        .apply(Combine.globally(Count.<Long>combineFn()).withoutDefaults())
        .apply(WithKeys.<Long, Long>of(0L).withKeyType(longs()));
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    return Reference.<KV<Long, Long>, Long>overFixedWindows(
        // The same records with keys below half a million, which can index a bit set.
        stream.withGenerator(VISITS.narrow()),
        (visits, results) -> {
          BitSet seen = new BitSet(VISITS.keys());
          visits.forEach(visit -> seen.set(visit.getKey().intValue()));
          if (!seen.isEmpty()) {
            results.accept(0L, seen.cardinality());
          }
        });
  }
}
