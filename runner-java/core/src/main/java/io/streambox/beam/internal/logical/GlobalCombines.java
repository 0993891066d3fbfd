package io.streambox.beam.internal.logical;

import com.google.common.collect.Iterables;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.FieldAggregates.Function;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Plans an aggregate of all the rows of each window. In the global window, Beam's expansion of one
 * ends with a Flatten of the results and a default, which is made only if there are no results.
 */
public final class GlobalCombines {
  private GlobalCombines() {}

  /** Returns the operators for a {@code Group.globally()} that has these calls. */
  public static List<Operator> planGroup(
      String name, List<AggregateCall> calls, Edge input, Edge output, List<Operator> expansion) {
    // A mean takes two of the engine's calls, of which the count is shared.
    String reason =
        calls.size() >= RowAggregate.MAX_CALLS
            ? "it has " + calls.size() + " aggregates"
            : AggregateCall.whyNotNative(List.of(), calls, output);
    if (reason != null) {
      return List.of(RowTransform.notNative(name, reason, expansion));
    }
    RowAggregate.Calls engineCalls = new RowAggregate.Calls(List.of());
    List<Expression> results = new ArrayList<>();
    for (AggregateCall call : calls) {
      boolean nullable = output.fields().get(results.size()).type().getNullable();
      results.add(Expressions.cast(add(call, engineCalls), call.resultType(), nullable));
    }
    return plan(name, engineCalls.toList(), results, input, output, expansion);
  }

  /**
   * Adds the engine's calls for one of Beam's functions, and returns that function's value. Of no
   * rows, that is its identity.
   */
  private static Expression add(AggregateCall call, RowAggregate.Calls calls) {
    Leaf field = call.field();
    if (field == null) {
      return calls.add(Function.COUNT, null);
    }
    Expression argument = call.argumentFrom(Expressions.column(field));
    long greatest = call.narrowsResult() ? Integer.MAX_VALUE : Long.MAX_VALUE;
    return switch (call.function().spec().getReduction()) {
      case SUM_INTEGER -> orElse(calls.add(Function.SUM, argument), 0);
      case MIN_INTEGER -> orElse(calls.add(Function.MIN, argument), greatest);
      case MAX_INTEGER -> orElse(calls.add(Function.MAX, argument), -greatest - 1);
      case SUM_DOUBLE -> sumOfDoubles(argument, calls);
      case MIN_DOUBLE -> orElseReal(calls.add(Function.MIN, argument), Double.POSITIVE_INFINITY);
      case MAX_DOUBLE -> orElseReal(calls.add(Function.MAX, argument), Double.NEGATIVE_INFINITY);
      case MEAN ->
          Expressions.call(
              Expression.Function.DIVIDE,
              RowSchema.Type.DOUBLE,
              sumOfDoubles(argument, calls),
              Expressions.cast(calls.add(Function.COUNT, null), RowSchema.Type.DOUBLE, false));
      default -> throw new IllegalArgumentException("Cannot plan " + call.function().name());
    };
  }

  private static Expression sumOfDoubles(Expression argument, RowAggregate.Calls calls) {
    Expression sum =
        calls.add(Function.SUM, Expressions.cast(argument, RowSchema.Type.DOUBLE, false));
    return orElseReal(RowAggregate.startingFromZero(sum), 0);
  }

  private static Expression orElse(Expression aggregate, long identity) {
    return RowAggregate.orElse(aggregate, Expressions.integer(RowSchema.Type.INT64, identity));
  }

  private static Expression orElseReal(Expression aggregate, double identity) {
    return RowAggregate.orElse(aggregate, Expressions.real(RowSchema.Type.DOUBLE, identity));
  }

  /** Returns the operators that stand for the transform which has this expansion. */
  public static List<Operator> plan(
      String name,
      List<RowAggregate.Call> calls,
      List<Expression> results,
      Edge input,
      Edge output,
      List<Operator> expansion) {
    boolean hasDefault = input.windowing().isGlobal();
    if (!hasDefault || (input.bounded() && input.canSortWithTimestamps())) {
      RowAggregate.Emission emission =
          hasDefault ? RowAggregate.Emission.EACH_KEY_OR_DEFAULT : RowAggregate.Emission.EACH_KEY;
      return List.of(
          RowTransform.of(
              new RowAggregate(name, List.of(), calls, results, emission, input, output),
              expansion));
    }
    // With triggers, whether there is a default depends on when a side input is read. So the engine
    // makes only the results, and the rest of the expansion stays.
    if (!(Iterables.getLast(expansion) instanceof Union flatten)) {
      return expansion;
    }
    int combining =
        1
            + Iterables.indexOf(
                expansion, part -> !Collections.disjoint(part.outputs(), flatten.inputs()));
    Edge combined = Iterables.getOnlyElement(expansion.get(combining - 1).outputs());
    RowAggregate aggregate =
        new RowAggregate(
            name, List.of(), calls, results, RowAggregate.Emission.EACH_KEY, input, combined);
    List<Operator> operators = new ArrayList<>();
    operators.add(RowTransform.of(aggregate, expansion.subList(0, combining)));
    operators.addAll(expansion.subList(combining, expansion.size()));
    return List.copyOf(operators);
  }
}
