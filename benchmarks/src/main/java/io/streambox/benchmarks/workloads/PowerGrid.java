package io.streambox.benchmarks.workloads;

import static org.apache.beam.sdk.values.TypeDescriptors.doubles;
import static org.apache.beam.sdk.values.TypeDescriptors.longs;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import java.util.stream.LongStream;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;

/**
 * The houses with the most plugs whose mean load is above that of all plugs. A record is ((house,
 * plug), load).
 */
final class PowerGrid extends OneStreamWorkload<KV<KV<Integer, Integer>, Integer>, Long> {
  /**
   * There are 40 houses of 53 plugs, about as in the DEBS 2014 challenge, whose data the
   * StreamBox-HBM paper replays.
   */
  private static final PairKeyGenerator SAMPLES = new PairKeyGenerator(40, 53);

  PowerGrid() {
    super("powergrid", SAMPLES);
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<KV<Integer, Integer>, Integer>> samples) {
    var loads = samples.apply(Window.into(ONE_SECOND));
    PCollectionView<Double> meanLoad =
        loads.apply("Loads", Values.create()).apply(Mean.<Integer>globally().asSingletonView());
    PCollection<KV<Long, Long>> highPlugs =
        loads
            .apply(Mean.perKey())
            .apply("HighPlugs", AboveFn.of(meanLoad))
            .apply(
                "Houses",
                MapElements.into(longs())
                    .via((KV<KV<Integer, Integer>, Double> plug) -> (long) plug.getKey().getKey()))
            .apply(Count.perElement());
    // AboveFn keeps values strictly above its limit, so a limit of the greatest count less one
    // keeps the houses that have the greatest count.
    PCollectionView<Double> belowTheMax =
        highPlugs
            .apply(
                "OneFewer",
                MapElements.into(doubles()).via((KV<Long, Long> house) -> house.getValue() - 1.0))
            .apply(Max.doublesGlobally().asSingletonView());
    return highPlugs.apply("TopHouses", AboveFn.of(belowTheMax));
  }

  @Override
  Digest reference(GeneratedStream<KV<KV<Integer, Integer>, Integer>> stream) {
    return Reference.<KV<KV<Integer, Integer>, Integer>, Long>overFixedWindows(
        stream,
        (samples, results) -> {
          // firsts() is the number of houses, and seconds() the number of plugs in each. Plugs are
          // numbered house by house.
          Totals plugs = SAMPLES.totals(samples);
          double meanLoad = plugs.meanOfAll();
          Totals houses = new Totals(SAMPLES.firsts());
          plugs
              .keys()
              .filter(plug -> plugs.mean(plug) > meanLoad)
              .forEach(plug -> houses.add(plug / SAMPLES.seconds(), 1));
          long max = LongStream.of(houses.counts).max().orElseThrow();
          houses
              .keys()
              .filter(house -> houses.counts[house] == max)
              .forEach(house -> results.accept((long) house, max));
        });
  }
}
