package io.streambox.beam.internal.python.rows;

import static io.streambox.beam.internal.proto.RowSchema.Type.DOUBLE;
import static io.streambox.beam.internal.proto.RowSchema.Type.INT64;
import static io.streambox.beam.internal.proto.RowSchema.Type.STRING;

import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.Expression.Function;
import io.streambox.beam.internal.rows.Expressions;
import java.util.LongSummaryStatistics;
import java.util.function.LongBinaryOperator;
import java.util.stream.LongStream;

/**
 * Python's arithmetic. Its integers never overflow, while the engine's wrap around at 64 bits. So
 * an operation on integers is translated only if interval arithmetic shows that its result fits.
 */
final class Arithmetic {
  private Arithmetic() {}

  static Value add(Value left, Value right) {
    if (left.type() == STRING && right.type() == STRING) {
      return Value.of(
          Expressions.call(
              Function.CONCAT,
              STRING,
              left.requireNotNone().expression(),
              right.requireNotNone().expression()));
    }
    return apply(Function.ADD, Math::addExact, left, right);
  }

  static Value subtract(Value left, Value right) {
    return apply(Function.SUBTRACT, Math::subtractExact, left, right);
  }

  static Value multiply(Value left, Value right) {
    return apply(Function.MULTIPLY, Math::multiplyExact, left, right);
  }

  static Value negate(Value operand) {
    if (operand.requireNumber().isInteger()) {
      return subtract(Value.ofInteger(0), operand);
    }
    Expression real = operand.expression();
    return Value.of(
        real.hasLiteral()
            ? Expressions.real(DOUBLE, -real.getLiteral().getReal())
            : Expressions.call(Function.NEGATE, DOUBLE, real));
  }

  static Value divide(Value left, Value right) {
    left.requireNumber();
    right.requireNumber();
    boolean excludesZero =
        right.isInteger()
            ? right.min() > 0 || right.max() < 0
            : right.expression().getLiteral().getReal() != 0;
    if (!excludesZero) {
      throw new NotNativeException("a divisor may be zero, for which Python raises an error");
    } else if (left.isInteger()
        && right.isInteger()
        && !(left.isExactAsFloat() && right.isExactAsFloat())) {
      throw new NotNativeException("Python divides large integers before it rounds them");
    }
    return Value.of(Expressions.call(Function.DIVIDE, DOUBLE, left.asFloat(), right.asFloat()));
  }

  static Value floorDivide(Value left, Value right) {
    checkFloorDivision(left, right);
    return apply(Function.FLOOR_DIVIDE, Math::floorDiv, left, right);
  }

  static Value modulo(Value left, Value right) {
    checkFloorDivision(left, right);
    return new Value(
        Expressions.call(Function.FLOOR_MOD, INT64, left.asInteger(), right.asInteger()),
        0,
        right.max() - 1);
  }

  private static void checkFloorDivision(Value left, Value right) {
    if (!left.requireNotNone().isInteger()
        || right.type() != INT64
        || right.expression().getLiteral().getInteger() <= 0) {
      throw new NotNativeException(
          "the engine has floor division and modulo only for an int and a positive constant");
    }
  }

  /**
   * Applies a function whose extremes are at those of its operands. {@code exact} is the same
   * function of integers, and throws if it overflows.
   */
  private static Value apply(Function function, LongBinaryOperator exact, Value left, Value right) {
    left.requireNumber();
    right.requireNumber();
    if (!left.isInteger() || !right.isInteger()) {
      return Value.of(Expressions.call(function, DOUBLE, left.asFloat(), right.asFloat()));
    }
    LongSummaryStatistics range;
    try {
      range =
          LongStream.of(
                  exact.applyAsLong(left.min(), right.min()),
                  exact.applyAsLong(left.min(), right.max()),
                  exact.applyAsLong(left.max(), right.min()),
                  exact.applyAsLong(left.max(), right.max()))
              .summaryStatistics();
    } catch (ArithmeticException e) {
      throw new NotNativeException("an int may exceed 64 bits");
    }
    return range.getMin() == range.getMax()
        ? Value.ofInteger(range.getMin())
        : new Value(
            Expressions.call(function, INT64, left.asInteger(), right.asInteger()),
            range.getMin(),
            range.getMax());
  }
}
