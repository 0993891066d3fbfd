package io.streambox.benchmarks.driver;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Collection;
import java.util.function.ToDoubleFunction;

/** The median and range of one quantity over the rounds of a measurement. */
record Spread(double median, double min, double max) {
  static <T> Spread of(Collection<T> rounds, ToDoubleFunction<T> quantity) {
    double[] sorted = rounds.stream().mapToDouble(quantity).sorted().toArray();
    int last = sorted.length - 1;
    return new Spread((sorted[last / 2] + sorted[(last + 1) / 2]) / 2, sorted[0], sorted[last]);
  }

  @Override
  public String toString() {
    return min < max ? brief(median) + " (" + brief(min) + "-" + brief(max) + ")" : brief(median);
  }

  /** Formats a number to three significant digits. */
  static String brief(double number) {
    return Double.isFinite(number)
        ? new BigDecimal(number).round(new MathContext(3)).toPlainString()
        : "-";
  }

  static double geometricMean(Collection<Double> ratios) {
    return Math.exp(ratios.stream().mapToDouble(Math::log).average().orElse(Double.NaN));
  }
}
