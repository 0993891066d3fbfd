package io.streambox.benchmarks.driver;

import java.util.Collection;
import java.util.function.ToDoubleFunction;

/** One quantity over the rounds. */
record Spread(double median, double min, double max) {
  static <T> Spread of(Collection<T> rounds, ToDoubleFunction<T> quantity) {
    double[] sorted = rounds.stream().mapToDouble(quantity).sorted().toArray();
    int last = sorted.length - 1;
    return new Spread((sorted[last / 2] + sorted[(last + 1) / 2]) / 2, sorted[0], sorted[last]);
  }

  @Override
  public String toString() {
    return "%.2f (%.2f-%.2f)".formatted(median, min, max);
  }
}
