package io.streambox.beam.internal.logical;

import java.util.List;

/** One operation of the logical plan. Every operator is an immutable record. */
public sealed interface Operator
    permits Operator.Unary,
        Stateful,
        Union,
        ParDoOperator,
        HarnessStep,
        PythonRowTransform,
        RowTransform,
        RowOperator {
  /** Returns the unique name of the transform that the operator stands for, or is a part of. */
  String name();

  /** Returns the edges whose elements the operator processes, which excludes its side inputs. */
  List<Edge> inputs();

  List<Edge> outputs();

  /** An operator with one input and one output. */
  sealed interface Unary extends Operator
      permits Aggregate,
          AssignShards,
          Buffer,
          Exchange,
          GroupBy,
          HostStep,
          Recode,
          Window,
          RowOperator.UnaryRows {
    Edge input();

    Edge output();

    @Override
    default List<Edge> inputs() {
      return List.of(input());
    }

    @Override
    default List<Edge> outputs() {
      return List.of(output());
    }
  }
}
