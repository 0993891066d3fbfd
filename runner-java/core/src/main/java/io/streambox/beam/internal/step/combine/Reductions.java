package io.streambox.beam.internal.step.combine;

import io.streambox.beam.internal.proto.Grouping.Reduction;

/**
 * The arithmetic of the engine's aggregates whose state is one word, as {@code
 * native/operators/aggregates.h} defines it. A double is a word of its bits.
 */
final class Reductions {
  private Reductions() {}

  static long apply(Reduction reduction, long left, long right) {
    if (reduction == Reduction.SUM_INTEGER) {
      return left + right;
    } else if (reduction == Reduction.MIN_INTEGER) {
      return Math.min(left, right);
    } else if (reduction == Reduction.MAX_INTEGER) {
      return Math.max(left, right);
    }
    return Double.doubleToRawLongBits(
        applyToDoubles(reduction, Double.longBitsToDouble(left), Double.longBitsToDouble(right)));
  }

  private static double applyToDoubles(Reduction reduction, double left, double right) {
    return switch (reduction) {
      case SUM_DOUBLE -> left + right;
      case MIN_DOUBLE -> Math.min(left, right);
      case MAX_DOUBLE -> Math.max(left, right);
      default -> throw new IllegalArgumentException(reduction + " has no state of one word");
    };
  }
}
