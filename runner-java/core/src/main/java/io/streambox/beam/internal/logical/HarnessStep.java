package io.streambox.beam.internal.logical;

import java.util.List;

/**
 * A function that only an SDK harness can run, and that needs no state or side inputs from the
 * runner. An example is one part of a combine that its SDK has already split.
 *
 * @param detail what EXPLAIN says of the step, or empty
 */
public record HarnessStep(
    String name, String detail, SdkFunction function, Edge input, List<Edge> outputs)
    implements Operator {
  public HarnessStep {
    outputs = List.copyOf(outputs);
  }

  @Override
  public List<Edge> inputs() {
    return List.of(input);
  }
}
