package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.logical.DoFnSpec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.SideInputRef;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.logical.Window;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of Python's ParDos with side inputs stay in the stage of the read that feeds them.
 * A read here is a bounded splittable DoFn.
 *
 * <p>Such a ParDo would otherwise start a stage, and each of its elements would be encoded to wait
 * in a queue. If it is fused, the read's restrictions wait for the side inputs instead.
 */
final class ReadFusion {
  private final LogicalPlan plan;

  /** The operator that makes each edge, by the edge's id. */
  private final Map<String, Operator> producers = new HashMap<>();

  // Both of these go by the operators' names. Each fused ParDo has a number of its own.
  private final Map<String, List<ParDoOperator>> fusedByRead = new HashMap<>();
  private final Map<String, Integer> fused = new HashMap<>();

  /**
   * Nothing is fused on a cluster, whose snapshots must fit the same operators as before. Nor is a
   * ParDo whose queue is in the snapshot that the job is restored from.
   */
  ReadFusion(LogicalPlan plan, StoredState stored, boolean onCluster) {
    this.plan = plan;
    for (Operator operator : plan.operators()) {
      operator.outputs().forEach(edge -> producers.put(edge.id(), operator));
    }
    if (!onCluster) {
      plan.operatorsOf(ParDoOperator.class)
          .filter(ReadFusion::onlyWaitsForWholeSideInputs)
          .filter(parDo -> !stored.hasNodeOf(parDo) && !stored.hasNodeWithin(parDo.name()))
          .forEach(this::fuseIfPossible);
    }
  }

  boolean isFused(ParDoOperator parDo) {
    return fused.containsKey(parDo.name());
  }

  /**
   * Returns what is added to the tags of a fused ParDo's side inputs. A stage finds a side input by
   * its tag, and Python numbers the tags of each ParDo from zero, but ignores what follows a
   * hyphen.
   */
  String tagSuffixOf(ParDoOperator parDo) {
    return "-" + fused.get(parDo.name());
  }

  /** Returns the ParDos whose side inputs this operator's stage reads, besides its own. */
  List<ParDoOperator> fusedWith(ParDoOperator read) {
    return fusedByRead.getOrDefault(read.name(), List.of());
  }

  /** Returns the plan's operators, with each read after the side inputs that it now waits for. */
  List<Operator> operatorsInOrder() {
    if (fused.isEmpty()) {
      return plan.operators();
    }
    List<Operator> ordered = new ArrayList<>();
    Set<String> visited = new HashSet<>();
    for (Operator operator : plan.operators()) {
      if (operator.outputs().isEmpty()) {
        ordered.add(operator);
      }
      operator.outputs().forEach(edge -> addProducers(edge, visited, ordered));
    }
    return ordered;
  }

  private static boolean onlyWaitsForWholeSideInputs(ParDoOperator parDo) {
    return parDo.fn().environment().compilesStages()
        && parDo.fn().state() == null
        && parDo.fn().restrictions() == null
        && parDo.needs().isEmpty()
        && !parDo.sideInputs().isEmpty()
        && parDo.sideInputs().stream()
            .map(SideInputRef::data)
            .allMatch(data -> data.bounded() && data.windowing().isGlobal());
  }

  private void fuseIfPossible(ParDoOperator parDo) {
    ParDoOperator read = readFeeding(parDo.input(), parDo.fn().environment());
    if (read == null) {
      return;
    }
    // The read cannot wait for a side input that is made from its own output.
    Set<String> needed = new HashSet<>();
    parDo.sideInputs().forEach(side -> addProducers(side.data(), needed, new ArrayList<>()));
    if (read.outputs().stream().noneMatch(edge -> needed.contains(edge.id()))) {
      fusedByRead.computeIfAbsent(read.name(), absent -> new ArrayList<>()).add(parDo);
      fused.put(parDo.name(), fused.size());
    }
  }

  /** Returns the read whose stage alone makes the edge in this environment, or null if none. */
  private @Nullable ParDoOperator readFeeding(Edge edge, Environment environment) {
    Operator producer = producers.get(edge.id());
    if (producer instanceof Window window) {
      return window.inHarness() && window.portableFn().environment().equals(environment)
          ? readFeeding(window.input(), environment)
          : null;
    }
    if (!(producer instanceof ParDoOperator parDo)
        || !parDo.fn().usesHarness()
        || !parDo.fn().environment().equals(environment)
        || !parDo.needs().isEmpty()) {
      return null;
    }
    DoFnSpec.Restrictions restrictions = parDo.fn().restrictions();
    if (restrictions != null) {
      return restrictions.bounded() && parDo.input().bounded() ? parDo : null;
    }
    return parDo.isElementWise() || isFused(parDo) ? readFeeding(parDo.input(), environment) : null;
  }

  /**
   * Adds the edge's producer to {@code ordered}, after all the operators that it needs. {@code
   * visited} has the ids of the edges whose producers have been added.
   */
  private void addProducers(Edge edge, Set<String> visited, List<Operator> ordered) {
    if (visited.contains(edge.id())) {
      return;
    }
    Operator producer = Objects.requireNonNull(producers.get(edge.id()), edge::name);
    producer.outputs().forEach(output -> visited.add(output.id()));
    List<Edge> needed = new ArrayList<>(producer.inputs());
    if (producer instanceof ParDoOperator parDo) {
      parDo.sideInputs().forEach(side -> needed.add(side.data()));
      fusedWith(parDo)
          .forEach(other -> other.sideInputs().forEach(side -> needed.add(side.data())));
    }
    needed.forEach(input -> addProducers(input, visited, ordered));
    ordered.add(producer);
  }
}
