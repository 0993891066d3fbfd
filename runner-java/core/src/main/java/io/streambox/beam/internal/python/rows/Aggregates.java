package io.streambox.beam.internal.python.rows;

import static io.streambox.beam.internal.proto.RowSchema.Type.BOOLEAN;
import static io.streambox.beam.internal.proto.RowSchema.Type.DOUBLE;
import static io.streambox.beam.internal.proto.RowSchema.Type.INT64;

import io.streambox.beam.internal.beam.ExpressionLimits;
import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.logical.RowAggregate;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.FieldAggregates.Function;
import io.streambox.beam.internal.rows.Expressions;
import java.util.ArrayList;
import java.util.List;

/**
 * Translates the functions of {@code aggregate_field}. Each gives the columns from which {@code
 * streambox/_steps/rows.py} makes Python's result. There is no empty group, so none is null.
 */
final class Aggregates {
  /**
   * An int is summed as three digits of this base, which Python adds up. The total can then exceed
   * 64 bits, and no digit's sum overflows in a group of fewer than 2^42 rows.
   */
  private static final long BASE = 1L << 21;

  private Aggregates() {}

  /** Adds the engine's calls for a function of Python's, and returns its columns. */
  static List<Expression> add(String function, Value argument, RowAggregate.Calls calls) {
    ExpressionLimits.check(argument.expression());
    return switch (function) {
      case "count" -> List.of(calls.add(Function.COUNT, null));
      case "sum" -> sum(argument, calls);
      case "mean" -> {
        List<Expression> columns = new ArrayList<>(sum(argument, calls));
        columns.add(calls.add(Function.COUNT, null));
        yield columns;
      }
      case "min" -> List.of(extreme(Function.MIN, argument, calls));
      case "max" -> List.of(extreme(Function.MAX, argument, calls));
      case "all" -> List.of(extreme(Function.MIN, Value.of(argument.truth()), calls));
      case "any" -> List.of(extreme(Function.MAX, Value.of(argument.truth()), calls));
      default -> throw new NotNativeException("the engine has no aggregate " + function);
    };
  }

  /** Returns the sums of three digits, from the lowest. A float is all in its lowest. */
  private static List<Expression> sum(Value argument, RowAggregate.Calls calls) {
    if (!argument.requireNumber().isInteger()) {
      Expression zero = Expressions.integer(INT64, 0);
      return List.of(notNull(calls.add(Function.SUM, argument.expression())), zero, zero);
    }
    Value base = Value.ofInteger(BASE);
    Value upper = Arithmetic.floorDivide(argument, base);
    return List.of(
            Arithmetic.modulo(argument, base),
            Arithmetic.modulo(upper, base),
            Arithmetic.floorDivide(upper, base))
        .stream()
        .map(digit -> notNull(calls.add(Function.CHECKED_SUM, digit.expression())))
        .toList();
  }

  private static Expression extreme(Function function, Value argument, RowAggregate.Calls calls) {
    Expression value = argument.requireNotNone().expression();
    if (argument.isInteger()) {
      return Expressions.cast(calls.add(function, value), argument.type(), /* nullable= */ false);
    } else if (!argument.isNumber()) {
      throw new NotNativeException("the engine's least and greatest str are by UTF-16 code units");
    }
    // Python passes over a NaN unless it comes first, and a group's rows have no order.
    Expression unlessNan =
        Expressions.call(
            Expression.Function.CASE,
            DOUBLE,
            Expressions.call(Expression.Function.EQUAL, BOOLEAN, value, value),
            value,
            Expressions.nullOf(DOUBLE));
    return RowAggregate.orElse(
        calls.add(function, unlessNan), Expressions.real(DOUBLE, Double.NaN));
  }

  private static Expression notNull(Expression aggregate) {
    return Expressions.cast(aggregate, aggregate.getType(), /* nullable= */ false);
  }
}
