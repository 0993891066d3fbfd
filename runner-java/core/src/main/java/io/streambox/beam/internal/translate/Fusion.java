package io.streambox.beam.internal.translate;

import com.google.common.base.Suppliers;
import io.streambox.beam.internal.files.TemporaryFolder;
import io.streambox.beam.internal.fnapi.FnApiStage;
import io.streambox.beam.internal.fnapi.Harnesses;
import io.streambox.beam.internal.fnapi.StageDescription;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Output;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.stage.CompiledStage;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.step.BundleDuration;
import io.streambox.beam.internal.step.RowSink;
import io.streambox.beam.internal.step.StageInput;
import io.streambox.beam.internal.step.StepFactory;
import io.streambox.beam.internal.step.WorkItemInput;
import java.io.Closeable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Turns a finished {@link JobGraph} into the engine's plan and the stages. */
final class Fusion {
  private final JobGraph graph;
  private final Components components;
  private final JobSettings settings;
  private final Plan.Builder plan = Plan.newBuilder();

  private final Wires wires;
  private final BundleDuration bundleDuration;

  // A step that is in several stages is compiled once, and the JIT with it.
  private final Map<Integer, CompiledStage.Step> compiledSteps = new HashMap<>();

  Fusion(JobGraph graph, Components components, JobSettings settings) {
    this.graph = graph;
    this.components = components;
    this.settings = settings;
    this.wires = new Wires(graph, components, settings);
    this.bundleDuration = new BundleDuration(settings.maxBundleSize(), settings.maxBundleMillis());
  }

  JobPlan fuse(List<TemporaryFolder> temporaryFolders) {
    Map<JobPlan.StageKey, StageDescription> described = new HashMap<>();
    Map<JobPlan.StageKey, Stage> stages = new HashMap<>();
    for (JobGraph.Root root : graph.roots) {
      Collection<JobGraph.Step> steps = graph.stepsOf(root);
      String environment = graph.environmentOf(root);
      if (environment == null) {
        stages.put(root.key(), compile(root, steps));
      } else {
        described.put(
            root.key(), new StageDescriber(components, plan).describe(root, steps, environment));
        limitBundles(graph.nodes.get(root.key().node()));
      }
      int node = root.key().node();
      for (JobGraph.Step step : steps) {
        graph
            .placements
            .get(node)
            .add(environment == null ? step.placement() : step.placement().inHarness());
        if (step.target() != JobGraph.NO_TARGET) {
          graph
              .nodes
              .get(step.target())
              .addInputs(Output.newBuilder().setNode(node).setPort(step.target()));
        }
      }
    }
    keepOrderForStatefulStages();
    plan.setVersion(Plan.Version.CURRENT)
        .setThreads(settings.threads())
        .setMemoryBudgetBytes(settings.memoryBytes())
        .setSpillDirectory(settings.spillDirectory().toString())
        .setHbm(settings.hbm())
        .setTargetDelay(settings.targetDelayMillis())
        .setScheduling(settings.scheduling())
        .setKeyGroups(settings.keyGroups())
        .setAlignsSnapshots(PythonWrites.needAlignedSnapshots(graph.stepNames))
        .setTakesCheckpoints(settings.recovery().takesCheckpoints() && !graph.nodes.isEmpty());
    graph.nodes.forEach(plan::addNodes);
    Plan built = plan.build();
    Harnesses harnesses = new Harnesses(settings, built);
    described.forEach(
        (key, stage) -> stages.put(key, new FnApiStage(stage, harnesses, bundleDuration)));
    List<Closeable> resources = new ArrayList<>(stages.values());
    resources.add(harnesses);
    return new JobPlan(
        built,
        stages,
        resources,
        temporaryFolders,
        graph.stepNames,
        graph.placements,
        graph.layouts,
        Suppliers.memoize(() -> graph.traits.of(built)),
        components.isBounded());
  }

  /** A harness gets each task as one bundle. */
  private void limitBundles(Node.Builder node) {
    // A stage that already has a limit takes one row at a time, which no flag can lower.
    if (node.hasStage()
        && node.getStage().getMaxTaskRows() == 0
        && settings.maxBundleSize() < Long.MAX_VALUE) {
      node.getStageBuilder().setMaxTaskRows(settings.maxBundleSize());
    }
  }

  /** Beam promises a stateful DoFn each key's elements in order. Elsewhere that would only cost. */
  private void keepOrderForStatefulStages() {
    for (int id = graph.nodes.size() - 1; id >= 0; id--) {
      Node.Builder node = graph.nodes.get(id);
      if (!node.getStage().hasState() && node.getStage().getOrderValue() == 0) {
        continue;
      }
      for (Output input : node.getInputsList()) {
        Node.Builder producer = graph.nodes.get(input.getNode());
        if (graph.possibleOrders.containsKey(input.getNode())) {
          producer.setStage(
              producer.getStage().toBuilder().setOrder(graph.possibleOrders.get(input.getNode())));
        }
      }
    }
  }

  private Stage compile(JobGraph.Root root, Collection<JobGraph.Step> steps) {
    StageInput input = root.input();
    if (graph.nodes.get(root.key().node()).getStage().hasState()) {
      input = new WorkItemInput(Objects.requireNonNull(root.rows()).forJava(components.coders));
    }
    return new CompiledStage(
        new CompiledStage.Root(root.id(), root.name(), input, wires.from(root)),
        steps.stream()
            .map(step -> compiledSteps.computeIfAbsent(step.id(), id -> compile(step)))
            .toList(),
        bundleDuration);
  }

  private CompiledStage.Step compile(JobGraph.Step step) {
    StepFactory factory = (context, outputs) -> outputs.get(0);
    if (step.code() instanceof Code.Compiled compiled) {
      factory = compiled.factory();
    } else if (step.code() instanceof Code.Write write) {
      factory = new RowSink(write.rows().forJava(components.coders)).to(write.port());
    }
    return new CompiledStage.Step(
        step.id(), step.placement().step(), factory, wires.from(step, factory));
  }
}
