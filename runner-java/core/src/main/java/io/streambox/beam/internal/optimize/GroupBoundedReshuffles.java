package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.logical.Exchange;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.Operator;
import java.util.ArrayList;
import java.util.List;

/**
 * Replaces a Reshuffle of bounded input by Beam's expansion, which groups, if the user chose the
 * keys. Connectors rely on that grouping to get all of a key's values in one Beam bundle. For
 * example, WriteFiles numbers a window's files by how many it sees together.
 */
record GroupBoundedReshuffles(boolean onCluster) implements Rule {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return plan.replace(Exchange.class, this::rewrite);
  }

  private List<Operator> rewrite(Exchange exchange) {
    if (!exchange.input().bounded() || exchange.keys() != Exchange.Keys.CHOSEN_BY_USER) {
      return List.of(exchange);
    }
    List<Operator> expansion = new ArrayList<>(exchange.expansion());
    if (onCluster) {
      // A cluster's savepoints have a Flink operator for every Reshuffle, and Flink refuses a
      // savepoint whose operator has gone. So the exchange stays. It takes the place of the
      // expansion's first operator, which only sets the trigger and changes no element.
      expansion.set(0, exchange.withOutput(expansion.get(0).outputs().get(0)));
    }
    return expansion;
  }
}
