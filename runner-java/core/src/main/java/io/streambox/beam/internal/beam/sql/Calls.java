package io.streambox.beam.internal.beam.sql;

import static io.streambox.beam.internal.rows.Expressions.call;
import static io.streambox.beam.internal.rows.Expressions.integer;

import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.Expression.Function;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Expressions;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * Builds calls of the engine's basic functions. Arithmetic on integer literals is folded, so that a
 * scan can recognise a comparison with, say, a date minus an interval.
 */
final class Calls {
  private Calls() {}

  static Expression bool(boolean value) {
    return integer(RowSchema.Type.BOOLEAN, value ? 1 : 0);
  }

  static Expression int64(long value) {
    return integer(RowSchema.Type.INT64, value);
  }

  static Expression string(String text) {
    if (!StandardCharsets.UTF_8.newEncoder().canEncode(text)) {
      throw new NotNativeException("a literal has half of a surrogate pair");
    }
    return Expressions.text(RowSchema.Type.STRING, text.getBytes(StandardCharsets.UTF_8));
  }

  static boolean isInteger(Expression value) {
    return value.getLiteral().hasInteger();
  }

  static boolean isFloatingPoint(RowSchema.Type type) {
    return type == RowSchema.Type.FLOAT || type == RowSchema.Type.DOUBLE;
  }

  /** Returns the width of a type that the engine holds as an integer. */
  static int bitsOf(RowSchema.Type type) {
    return switch (type) {
      case BYTE -> Byte.SIZE;
      case INT16 -> Short.SIZE;
      case INT32 -> Integer.SIZE;
      default -> Long.SIZE;
    };
  }

  /** Applies Java's primitive conversion. */
  static Expression cast(Expression value, RowSchema.Type type) {
    long number = value.getLiteral().getInteger();
    if (!isInteger(value)) {
      return Expressions.cast(value, type, value.getNullable());
    } else if (isFloatingPoint(type)) {
      return Expressions.real(
          type, type == RowSchema.Type.FLOAT ? (float) number : (double) number);
    }
    int unusedBits = Long.SIZE - bitsOf(type);
    return integer(type, (number << unusedBits) >> unusedBits);
  }

  /** Applies one of Java's operators, after converting both operands to the result's type. */
  static Expression arithmetic(
      Function operator, RowSchema.Type type, Expression left, Expression right) {
    Expression first = cast(left, type);
    Expression second = cast(right, type);
    Expression result = call(operator, type, first, second);
    if (!isInteger(first) || !isInteger(second)) {
      return result;
    }
    long a = first.getLiteral().getInteger();
    long b = second.getLiteral().getInteger();
    return switch (operator) {
      case ADD -> cast(int64(a + b), type);
      case SUBTRACT -> cast(int64(a - b), type);
      case MULTIPLY -> cast(int64(a * b), type);
      case DIVIDE -> b == 0 ? result : cast(int64(a / b), type);
      case FLOOR_DIVIDE -> cast(int64(Math.floorDiv(a, b)), type);
      case FLOOR_MOD -> cast(int64(Math.floorMod(a, b)), type);
      default -> result;
    };
  }

  /** Applies an operator to a value as an INT64, and a constant. */
  static Expression arithmetic(Function operator, Expression left, long right) {
    return arithmetic(operator, RowSchema.Type.INT64, left, int64(right));
  }

  static Expression not(Expression condition) {
    return call(Function.NOT, RowSchema.Type.BOOLEAN, condition);
  }

  /** Joins conditions with AND or OR. */
  static Expression connect(Function connective, List<Expression> conditions) {
    return conditions.size() == 1
        ? conditions.get(0)
        : call(connective, RowSchema.Type.BOOLEAN, conditions.toArray(Expression[]::new));
  }

  /** Returns a CASE of pairs of a condition and a result, and then the result if none is true. */
  static Expression choose(List<Expression> operands) {
    List<Expression> results = new ArrayList<>(List.of(operands.get(operands.size() - 1)));
    for (int i = 1; i < operands.size(); i += 2) {
      results.add(operands.get(i));
    }
    boolean nullable = results.stream().anyMatch(Expression::getNullable);
    return call(Function.CASE, results.get(0).getType(), nullable, operands);
  }

  /** Returns an expression that is null wherever {@code source} is, and otherwise {@code value}. */
  static Expression nullIfNull(Expression source, Expression value) {
    if (!source.getNullable()) {
      return value;
    }
    Expression isNotNull =
        call(Function.IS_NOT_NULL, RowSchema.Type.BOOLEAN, /* nullable= */ false, List.of(source));
    return choose(List.of(isNotNull, value, Expressions.nullOf(value.getType())));
  }

  static Expression coalesce(Expression value, Expression otherwise) {
    return value.getNullable()
        ? call(
            Function.COALESCE, value.getType(), otherwise.getNullable(), List.of(value, otherwise))
        : value;
  }

  /** Returns whether the expression, or any part of it, is a call that passes the test. */
  static boolean hasCall(Expression expression, Predicate<Expression.Call> test) {
    return expression.hasCall()
        && (test.test(expression.getCall())
            || expression.getCall().getArgumentsList().stream()
                .anyMatch(argument -> hasCall(argument, test)));
  }
}
