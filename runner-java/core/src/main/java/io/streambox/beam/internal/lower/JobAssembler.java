package io.streambox.beam.internal.lower;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import io.streambox.beam.internal.beam.pipeline.FoldedTransforms;
import io.streambox.beam.internal.beam.pipeline.HarnessStageBuilder;
import io.streambox.beam.internal.beam.pipeline.HarnessTransforms;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.files.TemporaryFolder;
import io.streambox.beam.internal.fnapi.FnApiStage;
import io.streambox.beam.internal.fnapi.Harnesses;
import io.streambox.beam.internal.fnapi.StageDescription;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Output;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.proto.SideInput;
import io.streambox.beam.internal.proto.Stage.Order;
import io.streambox.beam.internal.python.combiners.AccumulatorMerger;
import io.streambox.beam.internal.python.combiners.PythonCombineFn;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.state.StateDeclarations;
import io.streambox.beam.internal.step.BundleDuration;
import java.io.Closeable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Turns a finished {@link PhysicalGraph} into the engine's plan and the stages. It is used once.
 */
final class JobAssembler {
  /** The port number for a stage's input, which is not emitted to any of the engine's ports. */
  private static final int NO_PORT = -1;

  private final PhysicalGraph graph;
  private final Encodings encodings;
  private final HarnessTransforms harness;
  private final JobSettings settings;
  private final Plan.Builder plan = Plan.newBuilder();

  JobAssembler(
      PhysicalGraph graph, Encodings encodings, HarnessTransforms harness, JobSettings settings) {
    this.graph = graph;
    this.encodings = encodings;
    this.harness = harness;
    this.settings = settings;
  }

  JobPlan assemble(
      LogicalPlan logical,
      List<TemporaryFolder> temporaryFolders,
      FoldedTransforms foldedTransforms) {
    graph.roots().forEach(this::connectToTargets);
    keepOrderForStatefulStages();
    keepSortedRowsInOrder();
    keepBeamBundlesWholeInRowPlans();
    if (!settings.flink().isOnCluster()) {
      readSideInputsFirst();
    }

    BundleDuration bundleDuration =
        new BundleDuration(settings.maxBundleSize(), settings.maxBundleMillis());
    StageCompiler compiler = new StageCompiler(graph, encodings, settings, bundleDuration);
    Map<JobPlan.StageKey, Stage> stages = new HashMap<>();
    Map<JobPlan.StageKey, StageDescription> harnessStages = new HashMap<>();
    for (PhysicalGraph.Root root : graph.roots()) {
      JobPlan.StageKey key = new JobPlan.StageKey(root.node().id, root.kind());
      Environment environment = graph.harnessOf(root);
      if (environment == null) {
        stages.put(key, compiler.compile(root));
      } else {
        harnessStages.put(key, describe(root, environment));
        limitBundles(root.node().spec);
      }
      for (PhysicalGraph.Step step : graph.stepsOf(root)) {
        Placement placement = compiler.placementOf(step, environment);
        String reason = logical.fallbacks().get(placement.step());
        root.node().placements.add(reason == null ? placement : placement.notNativeBecause(reason));
      }
    }
    Plan built = buildPlan(logical);

    Harnesses harnesses = new Harnesses(settings, built);
    harnessStages.forEach(
        (key, stage) -> stages.put(key, new FnApiStage(stage, harnesses, bundleDuration)));
    List<Closeable> resources = new ArrayList<>(stages.values());
    resources.add(harnesses);
    resources.add(graph.sideInputCaches());
    List<EngineNode> nodes = graph.nodes();
    Map<Integer, StateDeclarations> declarationsByNode = new HashMap<>();
    nodes.forEach(
        node ->
            Optional.ofNullable(node.declarations)
                .ifPresent(declarations -> declarationsByNode.put(node.id, declarations)));
    return new JobPlan(
        built,
        stages,
        resources,
        temporaryFolders,
        graph.stepNames(),
        nodes.stream().map(node -> node.placements).toList(),
        nodes.stream().map(node -> node.codecs).toList(),
        foldedTransforms,
        declarationsByNode,
        Suppliers.memoize(
            () -> nodes.stream().map(node -> node.toManifestPart(encodings)).toList()),
        logical.properties().bounded());
  }

  private Plan buildPlan(LogicalPlan logical) {
    graph.nodes().forEach(node -> plan.addNodes(node.spec));
    return plan.setVersion(Plan.Version.CURRENT)
        .setThreads(settings.threads())
        .setMemoryBudgetBytes(settings.memoryBytes())
        .setSpillDirectory(settings.spillDirectory().toString())
        .setHbm(settings.hbm())
        .setTargetDelay(settings.targetDelayMillis())
        .setScheduling(settings.scheduling())
        .setKeyGroups(settings.keyGroups())
        .setAlignsSnapshots(
            logical
                .operatorsOf(ParDoOperator.class)
                .anyMatch(parDo -> parDo.needs().contains(ParDoOperator.Need.ALIGNED_SNAPSHOTS)))
        .setTakesCheckpoints(settings.recovery().takesCheckpoints() && !graph.nodes().isEmpty())
        .build();
  }

  /** Makes a stage's node an input of each node that the stage's steps write to. */
  private void connectToTargets(PhysicalGraph.Root root) {
    for (PhysicalGraph.Step step : graph.stepsOf(root)) {
      EngineNode target = step.target();
      // Both sides of a join may be written by one stage.
      if (target != null && !target.spec.getInputsList().contains(target.portFrom(root.node()))) {
        target.spec.addInputs(target.portFrom(root.node()));
      }
    }
  }

  /** Describes a stage for its harness, and adds the wire formats of its ports to the plan. */
  private StageDescription describe(PhysicalGraph.Root root, Environment environment) {
    HarnessStageBuilder stage = harness.newStage(root.id(), root.node().name(), environment);
    HarnessStageBuilder.Port input =
        port(root.output(), Objects.requireNonNull(root.rows()), NO_PORT);
    Set<String> edgesInStage = new HashSet<>(Set.of(root.output().id()));
    SideInputPlan sideInputs = null;
    for (PhysicalGraph.Step step : graph.stepsOf(root)) {
      String name = step.placement().step();
      if (step.code() instanceof StepCode.Write write) {
        stage.addOutput(step.id(), port(write.rows().data(), write.rows(), write.port()));
      } else if (step.code() instanceof StepCode.Portable portable) {
        stage.addTransform(
            step.id(), name, portable.transform(), step.inputs().get(0), step.outputs());
        // A stage's first transform is given all of the stage's side inputs.
        sideInputs = sideInputs == null ? portable.sideInputs() : sideInputs;
      } else {
        List<Edge> inputs =
            step.inputs().stream().filter(edge -> edgesInStage.contains(edge.id())).toList();
        stage.addFlatten(step.id(), name, inputs, step.outputs().get(0));
      }
      step.outputs().forEach(output -> edgesInStage.add(output.id()));
    }
    StageDescription description =
        stage.build(input, sideInputs == null ? List.of() : sideInputs.forHarness(encodings));
    PythonCombineFn fn = root.node().pythonFn;
    return fn == null || root.kind() == Task.Kind.MERGE_WINDOWS
        ? description
        : description.withMerger(
            new AccumulatorMerger(fn, plan.getWireFormats(input.wireFormat())));
  }

  /** Describes an input or output of a harness's stage, and adds its wire format to the plan. */
  private HarnessStageBuilder.Port port(Edge edge, RowChannel rows, int enginePort) {
    plan.addWireFormats(WireFormats.of(rows));
    return new HarnessStageBuilder.Port(
        edge,
        rows.data(),
        rows.form() == RowChannel.Form.GROUPS,
        plan.getWireFormatsCount() - 1,
        enginePort);
  }

  /**
   * Limits the rows of the node's tasks to {@code --maxBundleSize}, because a harness gets each
   * task as one Beam bundle.
   */
  private void limitBundles(Node.Builder node) {
    // A stage that already has a limit takes one row at a time, which no flag can lower.
    if (node.hasStage()
        && node.getStage().getMaxTaskRows() == 0
        && settings.maxBundleSize() < Long.MAX_VALUE) {
      node.getStageBuilder().setMaxTaskRows(settings.maxBundleSize());
    }
  }

  /**
   * Beam emits the rows of an ORDER BY from one call of a DoFn, so the steps that are fused with it
   * see them in order. Here that takes each row plan that follows, and then one stage of the host.
   */
  private void keepSortedRowsInOrder() {
    Set<Integer> sorted = new HashSet<>();
    for (EngineNode node : graph.nodes()) {
      boolean keepsOrder =
          node.orderOnDemand == Order.BY_PRODUCER
              && node.spec.getInputsList().stream().anyMatch(in -> sorted.contains(in.getNode()));
      if (keepsOrder) {
        node.spec.getStageBuilder().setOrder(Order.BY_PRODUCER);
      }
      if (node.spec.getGrouping().hasTopRows() || (keepsOrder && node.spec.getStage().hasRows())) {
        sorted.add(node.id);
      }
    }
  }

  /**
   * Beam promises a stateful DoFn each key's elements in order, so the stages upstream of one must
   * keep that order. Elsewhere, keeping it would only cost time.
   */
  private void keepOrderForStatefulStages() {
    List<EngineNode> nodes = graph.nodes();
    // The nodes are visited from the last to the first, so that the need for order passes upstream
    // from stage to stage. An order whose value is 0 is ANY, which needs nothing. A producer's
    // orderOnDemand is the order that it can keep if asked to, or null if it has none.
    for (int id = nodes.size() - 1; id >= 0; id--) {
      Node.Builder node = nodes.get(id).spec;
      if (!node.getStage().hasState() && node.getStage().getOrderValue() == 0) {
        continue;
      }
      for (Output input : node.getInputsList()) {
        EngineNode producer = nodes.get(input.getNode());
        if (producer.orderOnDemand != null) {
          producer.spec.getStageBuilder().setOrder(producer.orderOnDemand);
        }
      }
    }
  }

  /**
   * Delays the bounded reads whose elements would wait for a bounded side input, so that they need
   * not be encoded. A stream is not delayed, since its other readers expect timely output. Nor is a
   * read that reaches the waiting stage only through nodes with windows or state, which can do
   * their work meanwhile. If it also reaches that stage without them, it is delayed for all its
   * readers. The engine does not delay a read that an awaited side input needs.
   */
  private void readSideInputsFirst() {
    List<EngineNode> nodes = graph.nodes();
    BitSet passesOnReads = new BitSet();
    for (EngineNode node : nodes) {
      var stage = node.spec.getStage();
      boolean isFedByRead =
          node.spec.hasStage()
              && !stage.hasState()
              && node.spec.getInputsList().stream()
                  .anyMatch(input -> passesOnReads.get(input.getNode()));
      passesOnReads.set(node.id, isFedByRead || node.spec.hasSource() || stage.getSplittable());
      // This is null unless the node only keeps elements until their side inputs are ready.
      Edge waiting = node.waitingElements;
      if (isFedByRead && waiting != null && waiting.bounded()) {
        for (int side = 0; side < stage.getSideInputsCount(); side++) {
          SideInput.Builder input = node.spec.getStageBuilder().getSideInputsBuilder(side);
          input.setDelaysReading(
              input.getNeedsWholeView() && nodes.get(input.getView()).isBoundedView);
        }
      }
    }
  }

  /**
   * A row plan that feeds a triggered grouping must not divide a Beam bundle among its tasks, or a
   * trigger could fire in the middle of that bundle. So it too takes whole bundles, and takes them
   * in order, since a task of an ordered stage takes all that a producer has queued.
   */
  private void keepBeamBundlesWholeInRowPlans() {
    for (EngineNode consumer : Lists.reverse(graph.nodes())) {
      for (Output input : consumer.spec.getInputsList()) {
        Node.Builder producer = graph.nodes().get(input.getNode()).spec;
        boolean isRowPlan = producer.getStage().hasRows();
        if (consumer.spec.getTakesWholeBeamBundles() && isRowPlan) {
          producer.setTakesWholeBeamBundles(true);
          if (producer.getStage().getOrder() == Order.ANY) {
            producer.getStageBuilder().setOrder(Order.BY_PRODUCER);
          }
        }
      }
    }
  }
}
