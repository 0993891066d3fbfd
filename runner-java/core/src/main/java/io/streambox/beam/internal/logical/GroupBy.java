package io.streambox.beam.internal.logical;

/**
 * A GroupByKey.
 *
 * @param panes the trigger, allowed lateness and accumulation mode. They are the input's, unless an
 *     optimizer rule has changed them for this operator
 */
public record GroupBy(String name, PanePolicy panes, Edge input, Edge output)
    implements Operator.Unary, Stateful {
  public GroupBy withPanes(PanePolicy other) {
    return new GroupBy(name, other, input, output);
  }

  @Override
  public StateId stateId() {
    return new StateId(name, StateId.Role.GROUPS);
  }
}
