package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Output;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.stage.CompiledStage;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.step.StageInput;
import io.streambox.beam.internal.step.StepFactory;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * What the translators build: the engine's nodes, and the Java steps between them, joined by the
 * ids of PCollections. Each must be added after all that it reads.
 *
 * <p>Fusion is then reachability: a stage is every step that its root feeds without passing through
 * the engine. A step after a Flatten is therefore part of each stage that feeds the Flatten.
 */
final class JobGraph {
  private static final int NO_TARGET = -1;

  private record Step(
      int id, Placement placement, StepFactory factory, List<String> outputs, int target) {}

  private record Root(int id, int node, String name, StageInput input, String output) {}

  private final List<Node.Builder> nodes = new ArrayList<>();
  private final List<List<Placement>> placements = new ArrayList<>();
  private final List<String> stepNames = new ArrayList<>();
  private final List<Root> roots = new ArrayList<>();
  private final Map<String, List<Step>> readers = new HashMap<>();

  /** Adds a node and returns its id. {@code node} needs only its kind set. */
  int addNode(Placement placement, Node.Builder node) {
    int id = addNode(placement.step(), node);
    placements.get(id).add(placement);
    return id;
  }

  /** The same, for a node that no transform of the pipeline stands for. */
  int addNode(String name, Node.Builder node) {
    nodes.add(node.setName(name));
    placements.add(new ArrayList<>());
    return nodes.size() - 1;
  }

  /** Makes a source or stage node start a stage, whose first PCollection is {@code output}. */
  void addRoot(int node, StageInput input, String output) {
    String name = nodes.get(node).getName();
    roots.add(new Root(newStepId(name), node, name, input, output));
  }

  void addStep(
      Placement placement, Collection<String> inputs, List<String> outputs, StepFactory factory) {
    add(inputs, new Step(newStepId(placement.step()), placement, factory, outputs, NO_TARGET));
  }

  /** Adds the step that writes to {@code node}, through the port that has that node's id. */
  void addSink(Placement placement, String input, int node, StepFactory factory) {
    add(List.of(input), new Step(newStepId(placement.step()), placement, factory, List.of(), node));
  }

  private void add(Collection<String> inputs, Step step) {
    for (String input : inputs) {
      readers.computeIfAbsent(input, id -> new ArrayList<>()).add(step);
    }
  }

  private int newStepId(String name) {
    stepNames.add(name);
    return stepNames.size() - 1;
  }

  JobPlan fuse(JobSettings settings) {
    Map<String, CompiledStage.Wire> wires = new HashMap<>();
    Function<String, CompiledStage.Wire> wire =
        collection ->
            wires.computeIfAbsent(
                collection,
                id -> new CompiledStage.Wire(readersOf(id).stream().map(Step::id).toList()));
    Map<Integer, Stage> stages = new HashMap<>();
    for (Root root : roots) {
      List<CompiledStage.Step> steps = new ArrayList<>();
      for (Step step : reachableFrom(root.output())) {
        List<CompiledStage.Wire> outputs = step.outputs().stream().map(wire).toList();
        steps.add(
            new CompiledStage.Step(step.id(), step.placement().step(), step.factory(), outputs));
        placements.get(root.node()).add(step.placement());
        if (step.target() != NO_TARGET) {
          nodes
              .get(step.target())
              .addInputs(Output.newBuilder().setNode(root.node()).setPort(step.target()));
        }
      }
      CompiledStage.Root first =
          new CompiledStage.Root(root.id(), root.name(), root.input(), wire.apply(root.output()));
      stages.put(root.node(), new CompiledStage(first, steps));
    }
    Plan.Builder plan =
        Plan.newBuilder()
            .setVersion(Plan.Version.CURRENT)
            .setThreads(settings.threads())
            .setMemoryBudgetBytes(settings.memoryBytes())
            .setKeyGroups(settings.keyGroups());
    nodes.forEach(plan::addNodes);
    return new JobPlan(plan.build(), stages, stepNames, placements);
  }

  private List<Step> readersOf(String collection) {
    return readers.getOrDefault(collection, List.of());
  }

  private Collection<Step> reachableFrom(String collection) {
    Map<Integer, Step> found = new TreeMap<>();
    Deque<String> pending = new ArrayDeque<>(List.of(collection));
    while (!pending.isEmpty()) {
      for (Step step : readersOf(pending.pop())) {
        if (found.put(step.id(), step) == null) {
          pending.addAll(step.outputs());
        }
      }
    }
    return found.values();
  }
}
