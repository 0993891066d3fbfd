package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.RecordGenerator;
import io.streambox.benchmarks.source.SplitMix;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.VarIntCoder;
import org.apache.beam.sdk.values.KV;

/**
 * Generates keys that are pairs of numbers, the first uniform below {@code firsts} and the second
 * below {@code seconds}, with values uniform in [0, 2^16).
 */
record PairKeyGenerator(int firsts, int seconds)
    implements RecordGenerator<KV<KV<Integer, Integer>, Integer>> {
  @Override
  public KV<KV<Integer, Integer>, Integer> generate(long random, long eventTimeMillis) {
    return KV.of(
        KV.of(SplitMix.below(firsts, random), SplitMix.below(seconds, random >>> 32)),
        (int) random & 0xffff);
  }

  @Override
  public Coder<KV<KV<Integer, Integer>, Integer>> coder() {
    return KvCoder.of(KvCoder.of(VarIntCoder.of(), VarIntCoder.of()), VarIntCoder.of());
  }

  /**
   * Totals a window by key, for the reference implementations. Each key is numbered {@code first *
   * seconds + second}.
   */
  Totals totals(Reference.Records<KV<KV<Integer, Integer>, Integer>> records) {
    Totals totals = new Totals(firsts * seconds);
    records.forEach(
        each ->
            totals.add(
                each.getKey().getKey() * seconds + each.getKey().getValue(), each.getValue()));
    return totals;
  }
}
