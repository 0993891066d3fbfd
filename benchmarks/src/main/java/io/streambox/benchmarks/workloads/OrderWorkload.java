package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.source.RecordGenerator;
import io.streambox.benchmarks.source.Timing;
import org.apache.beam.sdk.coders.BigEndianLongCoder;
import org.apache.beam.sdk.coders.Coder;

/**
 * A workload over {@link Order}s. The source gives 64 random bits for each order, and the query's
 * first step makes the order from them, where a user's would parse a message.
 */
abstract class OrderWorkload<K> extends OneStreamWorkload<Long, K> {
  static final int CUSTOMERS = 10_000;

  OrderWorkload(String name) {
    super(name, new BitsGenerator());
  }

  static Order orderOf(long random) {
    return Order.generate(random, CUSTOMERS);
  }

  @Override
  public final Timing timing() {
    return Timing.USUAL.withRecordsPerWindow(500_000);
  }

  private record BitsGenerator() implements RecordGenerator<Long> {
    @Override
    public Long generate(long random, long eventTimeMillis) {
      return random;
    }

    @Override
    public Coder<Long> coder() {
      return BigEndianLongCoder.of();
    }
  }
}
