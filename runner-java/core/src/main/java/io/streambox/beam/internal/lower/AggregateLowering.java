package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.beam.pipeline.HarnessTransforms;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.logical.Aggregate;
import io.streambox.beam.internal.logical.AggregateFunction;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.python.combiners.PythonCombineFn;
import io.streambox.beam.internal.step.combine.CombineSteps;
import io.streambox.beam.internal.step.combine.FoldSpec;
import io.streambox.beam.internal.step.rowio.RowFormat;
import io.streambox.beam.internal.step.rowio.RowInput;
import io.streambox.beam.internal.step.rowio.RowSink;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.apache.beam.sdk.transforms.Combine.CombineFn;

/**
 * Lowers a combine: to a native aggregate, or to its CombineFn's steps around a grouping. The
 * lambdas that take {@code encodings} run later, once it is known how each node's rows are encoded.
 */
final class AggregateLowering {
  /** What EXPLAIN says of the step that merges the accumulators of a window that has fired. */
  private static final String MERGES = "merges accumulators";

  /** What EXPLAIN says of the step that merges accumulators before their window fires. */
  private static final String MERGES_EARLY = "merges an open window's accumulators";

  /** What EXPLAIN says of a harness's step that follows Java's merging. */
  private static final String MERGES_THE_REST = "merges what Java could not";

  private final Aggregate aggregate;
  private final Aggregate.Combiner combiner;
  private final String name;
  private final Lowering lowering;
  private final PhysicalGraph graph;

  AggregateLowering(Aggregate aggregate, Lowering lowering) {
    this.aggregate = aggregate;
    this.combiner = aggregate.combiner();
    this.name = aggregate.name();
    this.lowering = lowering;
    this.graph = lowering.graph;
  }

  void add() {
    if (aggregate.strategy().isNative()) {
      addNative(Objects.requireNonNull(combiner.builtIn()));
    } else if (combiner.portableFn().environment().usesHarness()) {
      addInHarness();
    } else {
      addCompiled(
          Objects.requireNonNull(
              combiner.javaFn(), "Only a Java CombineFn can be in the environment EMBEDDED"));
    }
  }

  private GroupingNode addGrouping(GroupingNode.Operation operation) {
    return GroupingNode.add(
        aggregate.stateId(), aggregate.input().withPanes(aggregate.panes()), operation, lowering);
  }

  private void addNative(AggregateFunction function) {
    // If the input comes from a harness, this adds a queue through which it reaches the JVM.
    Edge input = graph.readableByJava(name, aggregate.input());
    GroupingNode grouping = addGrouping(GroupingNode.Operation.of(function));
    RowChannel pairs = RowChannel.toKeyedNode(grouping.node, input);
    grouping.node.declareStateFormatLazily(encodings -> encodings.stateFormatOf(pairs));
    // The function's inputs() and results() are the codecs of the values that enter and leave it.
    graph.addCompiledWrite(
        Placement.compiled(name, isLifted() ? "lifted" : "writes rows"),
        encodings -> {
          RowFormat rows = encodings.formatOf(pairs, function.inputs());
          return isLifted()
              ? CombineSteps.foldNumbers(new FoldSpec(aggregate, rows, grouping.node.id))
              : new RowSink(rows).to(grouping.node.id);
        },
        input,
        grouping.node);
    graph.addCompiledReader(
        grouping.addResultNode(),
        encodings -> RowInput.of(encodings.formatOf(pairs, function.results())),
        aggregate.output());
  }

  private void addCompiled(CombineFn<?, ?, ?> fn) {
    Edge input = graph.readableByJava(name, aggregate.input());
    GroupingNode grouping = addGrouping(GroupingNode.Operation.ACCUMULATORS);
    RowChannel accumulators = RowChannel.toKeyedNode(grouping.node, aggregate.accumulators());
    CombineSteps steps = new CombineSteps(fn);
    grouping.node.declareStateFormatLazily(encodings -> encodings.stateFormatOf(accumulators));
    graph.addCompiledWrite(
        Placement.compiled(name, howInputsAreAdded() + ": " + whyNotNative()).asFallback(),
        encodings -> {
          RowFormat rows = encodings.formatOf(accumulators);
          return isLifted()
              ? steps.fold(new FoldSpec(aggregate, rows, grouping.node.id), lowering.settings)
              : steps.convertInto(new RowSink(rows).to(grouping.node.id));
        },
        input,
        grouping.node);
    addEarlyMerging(
        grouping,
        (requests, results) ->
            graph.addCompiled(
                Placement.compiled(name, MERGES_EARLY),
                encodings -> steps.mergeAndCompact(),
                requests,
                List.of(results)));
    graph.addCompiled(
        Placement.compiled(name, MERGES),
        encodings -> steps.mergeAndExtract(),
        readGroups(grouping.addResultNode(), accumulators),
        aggregate.outputs());
  }

  private String whyNotNative() {
    return Objects.requireNonNullElse(
        aggregate.whyNotNative(), combiner.portableFn().userClass() + " is not a native aggregate");
  }

  private void addInHarness() {
    Edge accumulators = aggregate.accumulators();
    addPhase(
        isLifted()
            ? HarnessTransforms.CombinePhase.PRECOMBINE
            : HarnessTransforms.CombinePhase.CONVERT_TO_ACCUMULATORS,
        howInputsAreAdded(),
        aggregate.input(),
        accumulators);
    GroupingNode grouping = addGrouping(GroupingNode.Operation.ACCUMULATORS);
    RowChannel rows = RowChannel.toKeyedNode(grouping.node, accumulators);
    graph.addWrite(Placement.compiled(name, "writes rows"), rows);
    addEarlyMerging(
        grouping,
        (requests, results) ->
            addPhase(
                HarnessTransforms.CombinePhase.MERGE_ACCUMULATORS,
                mergeInJavaFirst(grouping.node, MERGES_EARLY),
                requests,
                results));
    Edge merged = graph.newEdge(aggregate.output(), accumulators.type());
    EngineNode resultNode = grouping.addResultNode();
    PythonCombineFn pythonFn = combiner.pythonFn();
    if (pythonFn != null && !mergesInJava() && grouping.isTriggered()) {
      // Beam's harness would give an empty pane to a CombineFn that needs something to merge.
      resultNode.pythonFn = pythonFn.onlyForEmptyPanes();
    }
    addPhase(
        HarnessTransforms.CombinePhase.MERGE_ACCUMULATORS,
        mergeInJavaFirst(resultNode, MERGES),
        readGroups(resultNode, rows),
        merged);
    addPhase(
        HarnessTransforms.CombinePhase.EXTRACT_OUTPUTS,
        "extracts outputs",
        merged,
        aggregate.output());
  }

  /**
   * Has Java merge the node's groups of accumulators on their way to a Python harness, if it knows
   * the CombineFn. Returns what EXPLAIN then says of the harness's own merging.
   */
  private String mergeInJavaFirst(EngineNode node, String detail) {
    if (!mergesInJava()) {
      return detail;
    } else if (combiner.pythonFn() == null) {
      return detail + ", since Java does not know the CombineFn";
    }
    node.pythonFn = combiner.pythonFn();
    node.placements.add(Placement.compiled(name, detail).withRemark("in Java"));
    return MERGES_THE_REST;
  }

  /** Merging in Java is a part of compiled stages, and is turned off with them. */
  private boolean mergesInJava() {
    return combiner.portableFn().environment().compilesStages();
  }

  /** Adds the step in which a harness runs one phase of the CombineFn. */
  private void addPhase(HarnessTransforms.CombinePhase phase, String detail, Edge from, Edge to) {
    lowering.addToHarness(
        name, detail, lowering.harness.combine(combiner.portableFn(), phase), from, List.of(to));
  }

  private boolean isLifted() {
    return aggregate.strategy().isLifted();
  }

  /** Returns what EXPLAIN says of the step before the grouping. */
  private String howInputsAreAdded() {
    return isLifted() ? "lifted" : "not lifted, since the windowing needs each element";
  }

  /**
   * Adds the stage that merges an open window's accumulators, which a triggered grouping requests
   * once it has many. {@code addStep} adds the step from the requests to their results.
   */
  private void addEarlyMerging(GroupingNode grouping, BiConsumer<Edge, Edge> addStep) {
    if (grouping.isTriggered()) {
      ElementType type = combiner.accumulatorType();
      grouping.addMergeStage(Task.Kind.MERGE_ACCUMULATORS, aggregate.input(), type, type, addStep);
    }
  }

  /** Starts the stage after the grouping, and returns its edge of grouped accumulators. */
  private Edge readGroups(EngineNode resultNode, RowChannel accumulators) {
    Edge groups = graph.newEdge(aggregate.output(), accumulators.data().type().grouped());
    graph.addReader(resultNode, accumulators.grouped(), groups);
    return groups;
  }
}
