package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.source.RecordGenerator;
import io.streambox.benchmarks.source.SplitMix;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.values.KV;

/** The pairs of a {@link KeyValueGenerator}, with each key spread over all 64 bits. */
record WideKeyValueGenerator(int keys) implements RecordGenerator<KV<Long, Long>> {
  /** Spreads a small key over 64 bits. The multiplier is odd, so different keys stay different. */
  static long widen(long key) {
    return key * 0x9e3779b97f4a7c15L;
  }

  /** Returns a generator of the same pairs, with their keys not yet widened. */
  KeyValueGenerator narrow() {
    return new KeyValueGenerator(keys);
  }

  @Override
  public KV<Long, Long> generate(long random, long eventTimeMillis) {
    return KV.of(widen(SplitMix.below(keys, random)), random >>> 32);
  }

  @Override
  public Coder<KV<Long, Long>> coder() {
    return narrow().coder();
  }
}
