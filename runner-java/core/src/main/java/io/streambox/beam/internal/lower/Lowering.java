package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.beam.pipeline.HarnessTransform;
import io.streambox.beam.internal.beam.pipeline.HarnessTransforms;
import io.streambox.beam.internal.beam.pipeline.TranslatedPipeline;
import io.streambox.beam.internal.logical.Aggregate;
import io.streambox.beam.internal.logical.AssignShards;
import io.streambox.beam.internal.logical.Buffer;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Exchange;
import io.streambox.beam.internal.logical.GroupBy;
import io.streambox.beam.internal.logical.HarnessStep;
import io.streambox.beam.internal.logical.HostStep;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.NeededColumns;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.Recode;
import io.streambox.beam.internal.logical.RowOperator;
import io.streambox.beam.internal.logical.Scan;
import io.streambox.beam.internal.logical.StateFormat;
import io.streambox.beam.internal.logical.StateId;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.logical.Union;
import io.streambox.beam.internal.logical.Window;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.ExchangeOutput;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Source;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.step.AssignShardedKeys;
import io.streambox.beam.internal.step.StepFactory;
import io.streambox.beam.internal.step.window.WindowInto;
import java.util.List;
import java.util.Set;

/**
 * Lowers one logical plan. Its fields are what the classes for each kind of operator share. A
 * {@link Placement} is a step's line in EXPLAIN, and a {@code detail} is the remark on that line.
 */
public final class Lowering {
  final JobSettings settings;
  final HarnessTransforms harness;
  final PhysicalGraph graph;
  final ViewNodes views = new ViewNodes(this);
  final ReadFusion readFusion;

  /** Whether a TestStream moves the job's processing time. */
  final boolean hasTestStream;

  private final RowOperatorLowering rowOperators;

  /** The edges whose rows stay in the engine until a step of the host reads them. */
  private final NativeEdges nativeRows;

  private Lowering(
      LogicalPlan plan, HarnessTransforms harness, JobSettings settings, StoredState stored) {
    this.graph = new PhysicalGraph(stored);
    this.nativeRows = new NativeEdges(graph, new NeededColumns(plan), stored);
    this.readFusion = new ReadFusion(plan, stored, settings.flink().isOnCluster());
    this.settings = settings;
    this.harness = harness;
    this.hasTestStream =
        plan.operatorsOf(Scan.class).anyMatch(scan -> scan.kind() == Scan.Kind.TEST_STREAM);
    this.rowOperators = new RowOperatorLowering(this, nativeRows);
  }

  /**
   * Returns the job that runs a plan. A plan is lowered only once, because a job's stages keep the
   * positions of its sources.
   *
   * @param plan the pipeline's plan, after the optimizer's rules
   * @param stored the snapshot that the job will be restored from, whose encodings must be kept
   */
  public static JobPlan lower(
      LogicalPlan plan, TranslatedPipeline pipeline, JobSettings settings, StoredState stored) {
    Lowering lowering = new Lowering(plan, pipeline.harnessTransforms(), settings, stored);
    lowering.readFusion.operatorsInOrder().forEach(lowering::add);
    Encodings encodings = Encodings.choose(lowering.graph, stored, plan.properties().usesHarness());
    return new JobAssembler(lowering.graph, encodings, lowering.harness, settings)
        .assemble(plan, pipeline.temporaryFolders(), pipeline.foldedTransforms());
  }

  private void add(Operator operator) {
    if (operator instanceof RowOperator rowOperator) {
      rowOperators.add(rowOperator);
      return;
    }
    operator.inputs().forEach(nativeRows::handToHost);
    if (operator instanceof ParDoOperator parDo) {
      parDo.sideInputs().forEach(side -> nativeRows.handToHost(side.data()));
      for (ParDoOperator fused : readFusion.fusedWith(parDo)) {
        fused.sideInputs().forEach(side -> nativeRows.handToHost(side.data()));
      }
      ParDoLowering.add(parDo, this);
    } else if (operator instanceof Scan scan) {
      addScan(scan);
    } else if (operator instanceof Window window) {
      addWindow(window);
    } else if (operator instanceof Union union) {
      graph.addFlatten(
          Placement.compiled(union.name(), union.detail()), union.inputs(), union.output());
    } else if (operator instanceof GroupBy group) {
      addGroupBy(group);
    } else if (operator instanceof Aggregate aggregate) {
      new AggregateLowering(aggregate, this).add();
    } else if (operator instanceof Exchange exchange) {
      addExchange(exchange);
    } else if (operator instanceof Buffer buffer) {
      addBuffer(buffer);
    } else if (operator instanceof AssignShards shards) {
      StepFactory step =
          new AssignShardedKeys(
              shards.input().type().key().coder(), shards.batchSize(), settings.parallelism());
      graph.addCompiled(
          Placement.compiled(shards.name(), "deals records to shards"),
          step,
          shards.input(),
          shards.output());
    } else if (operator instanceof HostStep step) {
      graph.addCompiled(
          Placement.compiled(step.name(), step.detail()), step.step(), step.input(), step.output());
    } else if (operator instanceof HarnessStep step) {
      addToHarness(
          step.name(), step.detail(), harness.call(step.function()), step.input(), step.outputs());
    } else if (operator instanceof Recode recode) {
      addToHarness(
          recode.name(),
          "changes the coder",
          harness.identity(recode.output().coderEnvironment()),
          recode.input(),
          recode.outputs());
    } else {
      throw new IllegalArgumentException("Cannot lower a " + operator.getClass().getSimpleName());
    }
  }

  /** Adds a step that runs in a harness and reads no side inputs. */
  void addToHarness(
      String name, String detail, HarnessTransform transform, Edge input, List<Edge> outputs) {
    graph.addPortable(
        inHarness(name, detail, transform),
        new StepCode.Portable(transform, SideInputPlan.NONE),
        input,
        outputs);
  }

  /**
   * Returns the placement of a step in a harness. One that is not compiled is given the reason and
   * is marked as a fallback, so that EXPLAIN prints the reason even in a folded plan.
   */
  Placement inHarness(String step, String detail, HarnessTransform transform) {
    Placement placement = Placement.compiled(step, detail);
    if (transform.isCompiled()) {
      return placement.withRemark("in Python").withRemark(transform.remark());
    } else if (settings.forcesFnApi()) {
      return placement.inHarness().withRemark("--streamboxStages=fnapi").asFallback();
    } else if (!transform.environment().compilesStages()) {
      return placement.inHarness().withRemark("not this JVM's code").asFallback();
    }
    // A step with no reason is of a kind that runs too seldom to be worth compiling.
    return transform.remark().isEmpty()
        ? placement.inHarness()
        : placement
            .inHarness()
            .withRemark("not compiled, since " + transform.remark())
            .asFallback();
  }

  void addScan(Scan scan) {
    boolean bounded = scan.kind() == Scan.Kind.IMPULSE || scan.kind() == Scan.Kind.BOUNDED;
    Source.Builder source =
        Source.newBuilder()
            .setBounded(bounded)
            .setIsTestStream(scan.kind() == Scan.Kind.TEST_STREAM);
    EngineNode node = graph.addNode(scan.stateId(), Node.newBuilder().setSource(source));
    node.declareStateFormat(StateFormat.of("boundedness", bounded ? "bounded" : "unbounded"));
    String detail =
        switch (scan.kind()) {
          case IMPULSE -> "";
          case BOUNDED -> "bounded source";
          case UNBOUNDED -> "unbounded source";
          case TEST_STREAM -> "scripted source";
        };
    node.placements.add(Placement.compiled(scan.name(), detail));
    graph.addCompiledReader(node, encodings -> scan.reader().get(), scan.output());
  }

  private void addWindow(Window window) {
    if (window.inHarness()) {
      addToHarness(
          window.name(), "", harness.call(window.portableFn()), window.input(), window.outputs());
      return;
    }
    // Windows that the runner assigns for a harness must follow plain arithmetic at all times, as
    // Python's do. Java's WindowFns differ before 1970 and near the end of time.
    WindowInto step = new WindowInto(window.fn(), window.portableFn().environment().usesHarness());
    Placement placement =
        step.isDeferred()
            ? Placement.inEngine(window.name(), "assigned from timestamps where windows are needed")
            : Placement.compiled(window.name(), "");
    graph.addCompiled(placement, step, window.input(), window.output());
  }

  private void addGroupBy(GroupBy group) {
    Edge input = graph.writableAsStored(group.stateId(), group.input());
    GroupingNode grouping =
        GroupingNode.add(
            group.stateId(),
            group.input().withPanes(group.panes()),
            GroupingNode.Operation.allValues(/* detail= */ "groups"),
            this);
    RowChannel pairs = RowChannel.toKeyedNode(grouping.node, input);
    graph.addWrite(Placement.compiled(group.name(), "writes rows"), pairs);
    graph.addReader(grouping.addResultNode(), pairs.grouped(), group.output());
    graph.readAsStored(group.stateId(), group.output());
  }

  /** Adds the queue that stands for a Reshuffle or a Redistribute. */
  private void addExchange(Exchange exchange) {
    boolean hasKeys = exchange.keys() != Exchange.Keys.NONE;
    boolean routesByKey = hasKeys && exchange.keys() != Exchange.Keys.NOT_ROUTED;
    Stage.Builder stage =
        Stage.newBuilder()
            .setRedistribution(
                routesByKey ? ExchangeOutput.Route.BY_KEY : ExchangeOutput.Route.ROUND_ROBIN);
    EngineNode node =
        graph.addNode(StateId.queue(exchange.name()), Node.newBuilder().setStage(stage));
    node.placements.add(Placement.inEngine(exchange.name(), "shared among the threads"));
    if (hasKeys) {
      // The order is kept only if a stateful stage downstream turns out to need it.
      node.orderOnDemand = Stage.Order.BY_KEY;
    }
    RowChannel rows =
        RowChannel.toQueue(
            node, exchange.input(), hasKeys ? RowChannel.Form.PAIRS : RowChannel.Form.ELEMENTS);
    graph.addWrite(Placement.compiled(exchange.name(), "writes rows"), rows);
    graph.addReader(node, rows, exchange.output());
  }

  private void addBuffer(Buffer buffer) {
    Set<Buffer.Guarantee> guarantees = buffer.guarantees();
    Stage.Builder stage =
        Stage.newBuilder()
            .setNeedsStableInput(guarantees.contains(Buffer.Guarantee.STABLE_INPUT))
            .setDrainsUnstableInput(guarantees.contains(Buffer.Guarantee.RELEASED_BY_DRAIN));
    if (guarantees.contains(Buffer.Guarantee.PRODUCER_ORDER)) {
      stage.setOrder(Stage.Order.BY_PRODUCER);
    }
    if (guarantees.contains(Buffer.Guarantee.REDISTRIBUTED)) {
      stage.setRedistribution(ExchangeOutput.Route.ROUND_ROBIN);
    }
    graph.passThrough(
        StateId.queue(buffer.name()), buffer.reason(), stage, buffer.input(), buffer.output());
  }
}
