package io.streambox.benchmarks.source;

import static io.streambox.benchmarks.source.Timing.MAX_DISPLACEMENT_MILLIS;

import java.io.Serializable;
import org.apache.beam.sdk.coders.Coder;

/** A finite, out-of-order stream whose records are a pure function of (seed, index). */
public final class GeneratedStream<T> implements Serializable {
  private final RecordGenerator<T> generator;
  private final long seed;
  private final long length;
  private final Timing timing;

  // These are copied from the timing, to save a division and a second load for each record.
  private final int microsApart;
  private final int displacedPercent;

  public GeneratedStream(RecordGenerator<T> generator, long seed, long length, Timing timing) {
    if (length < 1) {
      throw new IllegalArgumentException("a stream needs at least one record, not " + length);
    }
    this.generator = generator;
    this.seed = seed;
    this.length = length;
    this.timing = timing;
    microsApart = timing.microsApart();
    displacedPercent = timing.displacedPercent();
  }

  /**
   * Returns a stream with the same random bits and timestamps, whose records another generator
   * makes.
   */
  public <U> GeneratedStream<U> withGenerator(RecordGenerator<U> other) {
    return new GeneratedStream<>(other, seed, length, timing);
  }

  Coder<T> coder() {
    return generator.coder();
  }

  public long length() {
    return length;
  }

  public Timing timing() {
    return timing;
  }

  /**
   * Returns the timestamp of the record at an index. Records are evenly spaced in event time,
   * except that a percentage of them are displaced: moved earlier or later by a random amount.
   */
  public long eventTimeMillis(long index) {
    // Even positions of the random sequence are for timestamps, and odd ones for records.
    long random = SplitMix.at(seed, 2 * index);
    int displacement =
        SplitMix.below(2 * MAX_DISPLACEMENT_MILLIS + 1, random >>> 32) - MAX_DISPLACEMENT_MILLIS;
    // This is all ones for a displaced record, and otherwise 0. It is a mask and not a condition,
    // because a branch on random bits would be mispredicted.
    int displaced = (SplitMix.below(100, random) - displacedPercent) >> 31;
    return Timing.START_MILLIS
        + index * microsApart / Timing.MICROS_PER_MILLI
        + (displacement & displaced);
  }

  /**
   * Generates the record at an index. The caller passes its {@link #eventTimeMillis}, which every
   * caller has already computed.
   */
  public T record(long index, long eventTimeMillis) {
    return generator.generate(SplitMix.at(seed, 2 * index + 1), eventTimeMillis);
  }
}
