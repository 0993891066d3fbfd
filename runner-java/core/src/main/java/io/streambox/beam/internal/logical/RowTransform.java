package io.streambox.beam.internal.logical;

import java.util.List;

/**
 * A transform that has two equivalent forms: an operator on rows, which the engine may be able to
 * run, and the transform's own expansion, which can always be run. The optimizer chooses between
 * them.
 */
public record RowTransform(RowOperator operator, List<Operator> expansion) implements Operator {
  public RowTransform {
    expansion = List.copyOf(expansion);
  }

  @Override
  public String name() {
    return operator.name();
  }

  @Override
  public List<Edge> inputs() {
    return operator.inputs();
  }

  @Override
  public List<Edge> outputs() {
    return operator.outputs();
  }
}
