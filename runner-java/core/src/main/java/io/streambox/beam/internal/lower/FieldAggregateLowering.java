package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.codec.WordCodec;
import io.streambox.beam.internal.logical.AggregateCall;
import io.streambox.beam.internal.logical.AggregateFunction;
import io.streambox.beam.internal.logical.FieldAggregate;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.RowPlan;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import java.util.ArrayList;
import java.util.List;

/** Lowers an aggregate of fields to a grouping, and a row plan that reads its results. */
final class FieldAggregateLowering {
  private static final Expression ONE = Expressions.integer(RowSchema.Type.INT64, 1);

  private FieldAggregateLowering() {}

  static void add(FieldAggregate aggregate, Lowering lowering, NativeEdges rows) {
    List<Leaf> key = aggregate.key();
    List<AggregateCall> calls = aggregate.calls();
    List<OpenBranch> inputs = rows.readFields(aggregate, 0, aggregate.fieldsRead());
    // The engine finds the distinct keys by counting them, and the count is then left unread.
    List<AggregateFunction> functions =
        calls.isEmpty()
            ? List.of(AggregateFunction.DISTINCT)
            : calls.stream().map(AggregateCall::function).toList();
    GroupingNode grouping =
        GroupingNode.add(
            aggregate.stateId(), aggregate.input(), GroupingNode.Operation.of(functions), lowering);
    rows.write(
        aggregate.input(),
        inputs,
        grouping.node,
        key,
        branch -> calls.isEmpty() ? List.of(ONE) : argumentsOf(calls, branch));

    RowSchema.Builder words = RowSchema.newBuilder();
    for (AggregateCall call : calls) {
      words
          .addFieldsBuilder()
          .setType(call.narrowsResult() ? RowSchema.Type.INT64 : call.resultType());
    }
    if (calls.isEmpty()) {
      words.addFieldsBuilder().setType(RowSchema.Type.INT64);
    }
    OpenBranch results =
        OpenBranch.startRowPlan(
            grouping.addResultNode(),
            RowPlan.newBuilder().setKeys(Leaf.describe(key)).setValues(words));
    // The output has the key's columns, and then each call's result, which has the same position in
    // the grouping's results.
    List<Expression> columns = new ArrayList<>(results.columns().subList(0, key.size()));
    for (AggregateCall call : calls) {
      Expression result = resultOf(call, results.columns().get(columns.size()));
      boolean nullable = aggregate.output().fields().get(columns.size()).type().getNullable();
      columns.add(Expressions.cast(result, result.getType(), nullable));
    }
    rows.put(
        aggregate.output(),
        results.project(aggregate.name(), columns, rows.needed.of(aggregate.output())));
  }

  private static List<Expression> argumentsOf(List<AggregateCall> calls, OpenBranch branch) {
    List<Expression> columns = new ArrayList<>();
    for (AggregateCall call : calls) {
      Leaf field = call.field();
      columns.add(field == null ? ONE : call.argumentFrom(branch.columnOf(field)));
      // Among several functions, a mean takes two columns: the number and a count of 1.
      if (calls.size() > 1
          && call.function().argument() == AggregateFunction.Argument.COUNTED_DOUBLE) {
        columns.add(ONE);
      }
    }
    return columns;
  }

  /**
   * Returns a call's result, narrowed to 32 bits if need be. A sum of ints wraps around as it does
   * in Java, while a minimum or maximum is clamped.
   */
  private static Expression resultOf(AggregateCall call, Expression word) {
    if (!call.narrowsResult()) {
      return word;
    }
    boolean wraps = call.function().results().equals(WordCodec.INTEGER);
    return Expressions.call(
        wraps ? Expression.Function.CAST : Expression.Function.SATURATING_CAST,
        RowSchema.Type.INT32,
        word);
  }
}
