package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.source.RecordGenerator;
import io.streambox.benchmarks.source.SplitMix;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.values.KV;

/**
 * Keys in [0, keys) with Zipf's frequencies, approximated in steps: each octave (a range of keys
 * twice as long as the one before) is equally likely.
 */
record SkewedKeyValueGenerator(int keys) implements RecordGenerator<KV<Long, Long>> {
  @Override
  public KV<Long, Long> generate(long random, long eventTimeMillis) {
    // The octave is [octaveEnd / 2, octaveEnd), chosen by halving keys a random number of times.
    int octaveEnd =
        keys >> SplitMix.below(Integer.SIZE - Integer.numberOfLeadingZeros(keys), random);
    long key = octaveEnd / 2L + SplitMix.below(octaveEnd - octaveEnd / 2, random >>> 32);
    return KV.of(key, random & 0xffff);
  }

  @Override
  public Coder<KV<Long, Long>> coder() {
    return KvCoder.of(VarLongCoder.of(), VarLongCoder.of());
  }
}
