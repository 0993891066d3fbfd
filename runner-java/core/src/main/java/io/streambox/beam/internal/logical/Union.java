package io.streambox.beam.internal.logical;

import java.util.List;

/**
 * A Flatten, whose output has the elements of all of its inputs.
 *
 * @param detail what EXPLAIN says of the operator, or empty
 */
public record Union(String name, String detail, List<Edge> inputs, Edge output)
    implements Operator {
  public Union {
    inputs = List.copyOf(inputs);
  }

  @Override
  public List<Edge> outputs() {
    return List.of(output);
  }
}
