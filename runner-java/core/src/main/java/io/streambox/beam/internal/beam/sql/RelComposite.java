package io.streambox.beam.internal.beam.sql;

import com.google.common.collect.Iterables;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.RowOperator;
import io.streambox.beam.internal.logical.RowTransform;
import io.streambox.beam.internal.logical.StoredState;
import java.util.List;

/**
 * A relational node's composite transform, as the planner finds it.
 *
 * @param name the name for the node's native operator, from {@link RelNames}
 * @param inputs the composite's inputs, in the order of the node's
 * @param expansion the operators for the composite's parts
 * @param stored describes the snapshot that the job will be restored from
 */
public record RelComposite(
    String name, List<Edge> inputs, Edge output, List<Operator> expansion, StoredState stored) {
  Edge onlyInput() {
    return Iterables.getOnlyElement(inputs);
  }

  /** Returns a plan that lets the optimizer choose between this operator and the expansion. */
  List<Operator> orExpansion(RowOperator operator) {
    return List.of(RowTransform.of(operator, expansion));
  }
}
