package io.streambox.beam.internal.python.combiners;

import com.google.protobuf.ByteString;
import io.streambox.beam.internal.python.combiners.PythonValue.Int;
import io.streambox.beam.internal.python.combiners.PythonValue.Real;
import io.streambox.beam.internal.python.combiners.PythonValue.Sequence;
import io.streambox.beam.internal.python.combiners.PythonValue.Text;
import java.util.List;

/** Python's {@code sum} and comparisons. Each gives Python's very result, or else throws. */
final class BuiltIns {
  /** A double holds every integer up to this magnitude. */
  private static final long MAX_EXACT_INTEGER = 1L << 53;

  private BuiltIns() {}

  /**
   * Adds the values from left to right.
   *
   * @param compensates whether to correct for rounding by Neumaier's method, as Python does from
   *     3.12 on
   */
  static PythonValue sum(List<PythonValue> values, boolean compensates)
      throws NeedsPythonException {
    long total = 0;
    int index = 0;
    for (; index < values.size() && values.get(index) instanceof Int number; index++) {
      try {
        total = Math.addExact(total, number.value());
      } catch (ArithmeticException e) {
        throw new NeedsPythonException();
      }
    }
    return index == values.size()
        ? new Int(total, /* isBool= */ false)
        : sumOfReals(
            (double) total + toDouble(values.get(index)),
            values.subList(index + 1, values.size()),
            compensates);
  }

  private static Real sumOfReals(double start, List<PythonValue> values, boolean compensates)
      throws NeedsPythonException {
    double total = start;
    double error = 0;
    for (PythonValue value : values) {
      if (compensates && !(value instanceof Real)) {
        // Only some releases correct for the rounding of an integer.
        throw new NeedsPythonException();
      }
      double term = toDouble(value);
      double next = total + term;
      error += Math.abs(total) >= Math.abs(term) ? (total - next) + term : (term - next) + total;
      total = next;
    }
    return new Real(compensates && error != 0 && Double.isFinite(error) ? total + error : total);
  }

  private static double toDouble(PythonValue value) throws NeedsPythonException {
    if (value instanceof Real number) {
      return number.value();
    } else if (value instanceof Int number) {
      return (double) number.value();
    }
    throw new NeedsPythonException();
  }

  /** Returns the first of the least values if {@code sign} is -1, or of the greatest if it is 1. */
  static PythonValue extreme(List<PythonValue> values, int sign) throws NeedsPythonException {
    if (values.isEmpty()) {
      throw new NeedsPythonException();
    }
    PythonValue result = values.get(0);
    for (PythonValue value : values.subList(1, values.size())) {
      result = compare(value, result) == sign ? value : result;
    }
    return result;
  }

  /** Returns -1, 0 or 1. A NaN has no order, and is left to Python. */
  static int compare(PythonValue left, PythonValue right) throws NeedsPythonException {
    if (left instanceof Int a && right instanceof Int b) {
      return Integer.signum(Long.compare(a.value(), b.value()));
    } else if (left instanceof Text a && right instanceof Text b && a.tag() == b.tag()) {
      return Integer.signum(
          ByteString.unsignedLexicographicalComparator().compare(a.bytes(), b.bytes()));
    } else if (left instanceof Sequence a && right instanceof Sequence b && a.tag() == b.tag()) {
      for (int i = 0; i < Math.min(a.items().size(), b.items().size()); i++) {
        int order = compare(a.items().get(i), b.items().get(i));
        if (order != 0) {
          return order;
        }
      }
      return Integer.signum(a.items().size() - b.items().size());
    }
    double a = toExactDouble(left);
    double b = toExactDouble(right);
    if (Double.isNaN(a) || Double.isNaN(b)) {
      throw new NeedsPythonException();
    }
    // Unlike Double.compare, Python holds the two zeros equal.
    return a == b ? 0 : a < b ? -1 : 1;
  }

  private static double toExactDouble(PythonValue value) throws NeedsPythonException {
    if (value instanceof Int number
        && (number.value() > MAX_EXACT_INTEGER || number.value() < -MAX_EXACT_INTEGER)) {
      throw new NeedsPythonException();
    }
    return toDouble(value);
  }
}
