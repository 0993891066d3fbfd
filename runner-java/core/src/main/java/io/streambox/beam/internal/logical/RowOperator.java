package io.streambox.beam.internal.logical;

import io.streambox.beam.internal.proto.Ingress;
import io.streambox.beam.internal.proto.RowLookUp;
import io.streambox.beam.internal.proto.RowTest;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.Selection;
import io.streambox.beam.internal.rows.SummarizeRows;
import java.util.List;
import java.util.Objects;
import org.apache.beam.sdk.schemas.FieldAccessDescriptor;
import org.jspecify.annotations.Nullable;

/**
 * An operator that the engine runs on rows with a schema, without any of the user's code. Its
 * output stays in the engine until an operator of another kind reads it.
 */
public sealed interface RowOperator extends Operator {
  /** A row operator with one input and one output. */
  sealed interface UnaryRows extends RowOperator, Operator.Unary {}

  /**
   * Receives rows from senders, for {@code StreamIO.read}.
   *
   * @param deadLetters where bad records go, or null if a bad record fails the job
   */
  record IngressScan(String name, Ingress ingress, Edge rows, @Nullable Edge deadLetters)
      implements RowOperator, Stateful {
    @Override
    public List<Edge> inputs() {
      return List.of();
    }

    @Override
    public List<Edge> outputs() {
      return deadLetters == null ? List.of(rows) : List.of(rows, deadLetters);
    }

    @Override
    public StateId stateId() {
      return new StateId(name, StateId.Role.SOURCE);
    }
  }

  /**
   * Keeps the rows whose field passes the test. The test's column is left unset here, and is set
   * from {@code field} when the plan is lowered.
   */
  record Filter(String name, Leaf field, RowTest test, Edge input, Edge output)
      implements UnaryRows {}

  /** Appends the fields of the table's entry for each row's key. */
  record LookUp(String name, List<Leaf> key, RowLookUp table, Edge input, Edge output)
      implements UnaryRows {}

  /** Selects some of each row's fields. */
  record Project(String name, FieldAccessDescriptor selection, Edge input, Edge output)
      implements UnaryRows {
    /** Returns the selected fields, or null if they are in an array, a map or a nullable row. */
    public @Nullable List<Leaf> selected() {
      return Selection.of(selection, Objects.requireNonNull(input.schema()));
    }
  }

  /** Assigns the output's windows, which are global, fixed, sliding or sessions. */
  record AssignWindows(String name, Edge input, Edge output) implements UnaryRows {}

  /** A Flatten whose inputs are all rows in the engine. */
  record UnionAll(String name, List<Edge> inputs, Edge output) implements RowOperator {
    @Override
    public List<Edge> outputs() {
      return List.of(output);
    }
  }

  /**
   * Groups rows by some fields, and aggregates others. An output row has the key's fields and then
   * the result of each call. With no calls, this gives the distinct keys.
   */
  record FieldAggregate(
      String name, List<Leaf> key, List<AggregateCall> calls, Edge input, Edge output)
      implements UnaryRows, Stateful {
    @Override
    public StateId stateId() {
      return new StateId(name, StateId.Role.GROUPS);
    }
  }

  /**
   * Groups rows by some fields, and computes percentiles and distinct counts of others. Each
   * measure is one such result.
   */
  record Summarize(
      String name, List<Leaf> key, List<SummarizeRows.Measure> measures, Edge input, Edge output)
      implements UnaryRows, Stateful {
    @Override
    public StateId stateId() {
      return new StateId(name, StateId.Role.GROUPS);
    }
  }

  /** Joins the rows that have equal keys and are at most {@code distanceMillis} apart in time. */
  record TemporalJoin(
      String name,
      Edge left,
      List<Leaf> leftKey,
      Edge right,
      List<Leaf> rightKey,
      long distanceMillis,
      Edge output)
      implements RowOperator, Stateful {
    @Override
    public List<Edge> inputs() {
      return List.of(left, right);
    }

    @Override
    public List<Edge> outputs() {
      return List.of(output);
    }

    @Override
    public StateId stateId() {
      return new StateId(name, StateId.Role.TIMELINES);
    }
  }

  /** Emits a key's last {@code count} rows, once for each {@code every} rows of that key. */
  record LastN(String name, List<Leaf> key, int count, int every, Edge input, Edge output)
      implements UnaryRows, Stateful {
    @Override
    public StateId stateId() {
      return new StateId(name, StateId.Role.TIMELINES);
    }
  }
}
