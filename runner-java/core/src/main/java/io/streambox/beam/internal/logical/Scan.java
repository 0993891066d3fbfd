package io.streambox.beam.internal.logical;

import io.streambox.beam.internal.step.StageInput;
import java.util.List;
import java.util.function.Supplier;

/**
 * A source that the host reads: an Impulse, a Read, or one output of a TestStream.
 *
 * @param reader makes the object that reads the source and keeps its position
 */
public record Scan(String name, Kind kind, Supplier<StageInput> reader, Edge output)
    implements Stateful {
  /** The kinds of source. */
  public enum Kind {
    IMPULSE,
    BOUNDED,
    UNBOUNDED,
    TEST_STREAM
  }

  @Override
  public List<Edge> inputs() {
    return List.of();
  }

  @Override
  public List<Edge> outputs() {
    return List.of(output);
  }

  @Override
  public StateId stateId() {
    return new StateId(name, StateId.Role.SOURCE);
  }
}
