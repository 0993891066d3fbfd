package io.streambox.beam.internal.python.rows;

import static io.streambox.beam.internal.proto.RowSchema.Type.BOOLEAN;
import static io.streambox.beam.internal.proto.RowSchema.Type.STRING;

import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.Expression.Function;
import io.streambox.beam.internal.rows.Expressions;
import java.util.List;

/**
 * Python's comparisons, which never give None. The engine treats NaN as Python does, and its order
 * of UTF-8 bytes is Python's order of code points.
 */
final class Comparisons {
  private Comparisons() {}

  /** None equals only None, and a number never equals text. */
  static Expression equal(Value left, Value right) {
    Expression bothNone =
        left.canBeNone() && right.canBeNone()
            ? Expressions.call(Function.AND, BOOLEAN, left.testForNone(), right.testForNone())
            : Expressions.integer(BOOLEAN, 0);
    if (!areComparable(left, right)) {
      return bothNone;
    }
    Expression equal = compare(Function.EQUAL, left, right);
    return equal.getNullable()
        ? Expressions.call(
            Function.COALESCE, BOOLEAN, /* nullable= */ false, List.of(equal, bothNone))
        : equal;
  }

  /** Applies a function such as LESS. */
  static Expression order(Function function, Value left, Value right) {
    if (!areComparable(left.requireNotNone(), right.requireNotNone())) {
      throw new NotNativeException(
          "it orders a number and a str, for which Python raises an error");
    }
    return compare(function, left, right);
  }

  private static boolean areComparable(Value left, Value right) {
    return (left.isNumber() && right.isNumber())
        || (left.type() == STRING && right.type() == STRING);
  }

  private static Expression compare(Function function, Value left, Value right) {
    if (left.isInteger() && right.isInteger()) {
      return Expressions.call(function, BOOLEAN, left.asInteger(), right.asInteger());
    } else if (left.type() == right.type()) {
      return Expressions.call(function, BOOLEAN, left.expression(), right.expression());
    } else if (left.isExactAsFloat()
        || right.isExactAsFloat()
        || left.isSmallConstantFloat()
        || right.isSmallConstantFloat()) {
      return Expressions.call(function, BOOLEAN, left.asFloat(), right.asFloat());
    }
    throw new NotNativeException("Python compares a large int with a float without rounding it");
  }
}
