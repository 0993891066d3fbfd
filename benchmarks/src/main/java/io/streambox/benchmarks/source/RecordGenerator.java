package io.streambox.benchmarks.source;

import java.io.Serializable;
import org.apache.beam.sdk.coders.Coder;

/** Makes a workload's input records. */
public interface RecordGenerator<T> extends Serializable {
  /**
   * Makes a record from 64 random bits. This must be a pure function, and cheap, because it runs
   * inside the timed interval.
   */
  T generate(long random, long eventTimeMillis);

  Coder<T> coder();
}
