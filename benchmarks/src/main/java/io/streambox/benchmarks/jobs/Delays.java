package io.streambox.benchmarks.jobs;

import java.time.Duration;
import java.util.List;

/**
 * The output delays of a run's windows. A window's delay runs from the watermark that closes it to
 * its last result.
 */
public record Delays(int windows, double medianMillis, double p99Millis) {
  public static final Delays NONE = new Delays(0, Double.NaN, Double.NaN);

  /**
   * Summarises delays that are in window order. The first third is left out as the JIT's warm-up.
   */
  static Delays of(List<Duration> inOrder) {
    long[] sorted =
        inOrder.stream().skip(inOrder.size() / 3).mapToLong(Duration::toNanos).sorted().toArray();
    return sorted.length == 0
        ? NONE
        : new Delays(sorted.length, percentile(sorted, 50) / 1e6, percentile(sorted, 99) / 1e6);
  }

  static long percentile(long[] sorted, int percent) {
    return sorted[(sorted.length * percent + 99) / 100 - 1];
  }
}
