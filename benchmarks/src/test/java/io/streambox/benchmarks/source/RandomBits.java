package io.streambox.benchmarks.source;

import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.VarLongCoder;

/** Records that are all distinct, so that a lost or repeated one shows. */
public final class RandomBits implements RecordGenerator<Long> {
  @Override
  public Long generate(long random, long eventTimeMillis) {
    return random;
  }

  @Override
  public Coder<Long> coder() {
    return VarLongCoder.of();
  }
}
