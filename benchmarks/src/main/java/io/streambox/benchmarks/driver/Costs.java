package io.streambox.benchmarks.driver;

import java.util.List;

/**
 * The last columns of a table of rates: the processor time and memory that StreamBox and Flink
 * used.
 */
final class Costs {
  /**
   * Throughput runs touch their whole heap at the start, so only their memory off the heap differs.
   */
  static final List<String> COLUMNS =
      List.of("our CPU µs a record", "Flink's", "our peak MiB off the heap", "Flink's");

  private Costs() {}

  static List<Spread> of(Series ours, Series flink) {
    return List.of(cpuMicros(ours), cpuMicros(flink), offHeap(ours), offHeap(flink));
  }

  private static Spread cpuMicros(Series series) {
    return series.of(run -> 1e6 * run.busyCores() / run.recordsPerSecond());
  }

  private static Spread offHeap(Series series) {
    return series.of(run -> run.peakMebibytes() - Trial.HEAP_MIB);
  }
}
