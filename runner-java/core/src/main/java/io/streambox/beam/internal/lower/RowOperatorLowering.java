package io.streambox.beam.internal.lower;

import com.google.common.collect.Sets;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.FieldAggregate;
import io.streambox.beam.internal.logical.Join;
import io.streambox.beam.internal.logical.NestOptionalSides;
import io.streambox.beam.internal.logical.ParquetScan;
import io.streambox.beam.internal.logical.ParseText;
import io.streambox.beam.internal.logical.RowAggregate;
import io.streambox.beam.internal.logical.RowOperator;
import io.streambox.beam.internal.logical.StateFormat;
import io.streambox.beam.internal.logical.Stateful;
import io.streambox.beam.internal.logical.TopN;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.Ingress;
import io.streambox.beam.internal.proto.NativeSource;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.RowPlan;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.proto.RowSummary;
import io.streambox.beam.internal.proto.Timelines;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.SummarizeRows;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Lowers the operators on rows. An operator that looks at each row alone becomes a part of the row
 * plan of the node that feeds it. An operator that keeps state becomes a node.
 */
final class RowOperatorLowering {
  private final Lowering lowering;

  /** The edges whose rows are in the engine, each with the row-plan branches that lead to it. */
  private final NativeEdges rows;

  RowOperatorLowering(Lowering lowering, NativeEdges rows) {
    this.lowering = lowering;
    this.rows = rows;
  }

  void add(RowOperator operator) {
    if (operator instanceof RowOperator.Calc calc) {
      addCalc(calc);
    } else if (operator instanceof RowOperator.LookUp lookUp) {
      rows.extend(
          lookUp, "looks up", branch -> branch.lookUp(lookUp.name(), lookUp.table(), lookUp.key()));
    } else if (operator instanceof RowOperator.AssignWindows window) {
      addWindows(window);
    } else if (operator instanceof RowOperator.UnionAll union) {
      rows.extend(union, "", UnaryOperator.identity());
    } else if (operator instanceof RowOperator.IngressScan scan) {
      addScan(scan);
    } else if (operator instanceof ParquetScan scan) {
      ParquetScanLowering.add(scan, lowering, rows);
    } else if (operator instanceof ParseText parse) {
      ParseTextLowering.add(parse, lowering.graph, rows);
    } else if (operator instanceof FieldAggregate aggregate) {
      FieldAggregateLowering.add(aggregate, lowering, rows);
    } else if (operator instanceof RowAggregate aggregate) {
      RowAggregateLowering.add(aggregate, lowering, rows);
    } else if (operator instanceof TopN top) {
      TopNLowering.add(top, lowering, rows);
    } else if (operator instanceof Join join) {
      JoinLowering.add(join, lowering, rows);
    } else if (operator instanceof NestOptionalSides nest) {
      JoinLowering.add(nest, lowering, rows);
    } else if (operator instanceof RowOperator.Summarize summarize) {
      addSummarize(summarize);
    } else if (operator instanceof RowOperator.TemporalJoin join) {
      addJoin(join);
    } else if (operator instanceof RowOperator.LastN last) {
      addLastN(last);
    } else {
      throw new IllegalArgumentException("Cannot lower a " + operator.getClass().getSimpleName());
    }
  }

  private void addCalc(RowOperator.Calc calc) {
    Expression condition = calc.condition();
    Set<Integer> needed = rows.needed.of(calc.output());
    rows.extend(
        calc,
        describe(calc, needed),
        branch ->
            (condition == null ? branch : branch.filter(calc.name(), condition))
                .project(calc.name(), calc.projections(), needed));
  }

  /** Returns what EXPLAIN says of a Calc, of whose projections only some are needed. */
  private static String describe(RowOperator.Calc calc, Set<Integer> needed) {
    List<String> parts = new ArrayList<>();
    Expression condition = calc.condition();
    if (condition != null) {
      parts.add("tests " + namesOf(calc.input(), Expressions.columnsIn(List.of(condition))));
    }
    Set<Integer> computed = Sets.filter(needed, index -> calc.projections().get(index).hasCall());
    if (!computed.isEmpty()) {
      parts.add("computes " + namesOf(calc.output(), computed));
    }
    return parts.isEmpty() ? "copies nothing" : String.join("; ", parts);
  }

  private static String namesOf(Edge edge, Set<Integer> leaves) {
    return leaves.isEmpty()
        ? "a constant"
        : edge.fields().stream()
            .filter(leaf -> leaves.contains(leaf.index()))
            .map(Leaf::name)
            .collect(Collectors.joining(", "));
  }

  private void addWindows(RowOperator.AssignWindows window) {
    Expression timestamp = window.timestamp();
    rows.extend(
        window,
        timestamp == null
            ? ""
            : "windows by " + namesOf(window.input(), Expressions.columnsIn(List.of(timestamp))),
        branch ->
            (timestamp == null ? branch : branch.withTimestamp(window.name(), timestamp))
                .inWindows(window.output().windowing()));
  }

  private void addScan(RowOperator.IngressScan scan) {
    Ingress ingress = scan.ingress();
    EngineNode node = lowering.graph.addNode(scan.stateId(), Node.newBuilder());
    node.placements.add(Placement.inEngine(scan.name(), "receives at " + ingress.getAddress()));
    NativeSource.Builder source =
        node.spec
            .getNativeSourceBuilder()
            .setIngress(
                ingress.toBuilder().setAllowsOtherUsers(lowering.settings.allowsOtherUsers()));
    RowSchema noKey = RowSchema.getDefaultInstance();
    rows.put(scan.rows(), OpenBranch.start(node, source::addBranches, noKey, ingress.getSchema()));
    Edge deadLetters = scan.deadLetters();
    if (deadLetters != null) {
      RowSchema fields = Leaf.describe(deadLetters.fields());
      RowPlan.Builder plan = source.getDeadLettersBuilder().setValues(fields);
      rows.put(deadLetters, OpenBranch.start(node, plan::addBranches, noKey, fields));
    }
  }

  /**
   * Adds a grouping that keeps each key's values, and a row plan that reduces each group to its
   * measures. A measure is a percentile of a field, or a count of its distinct values.
   */
  private void addSummarize(RowOperator.Summarize summarize) {
    List<Leaf> key = summarize.key();
    List<Leaf> measured = summarize.measured();
    List<OpenBranch> inputs =
        rows.readFields(summarize, 0, Stream.concat(key.stream(), measured.stream()).toList());
    GroupingNode grouping =
        GroupingNode.add(
            summarize.stateId(),
            summarize.input(),
            GroupingNode.Operation.allValues("groups"),
            lowering);
    rows.write(summarize.input(), inputs, grouping.node, key, branch -> branch.columnsOf(measured));

    List<Leaf> fields = summarize.output().fields();
    RowPlan.Builder plan =
        RowPlan.newBuilder()
            .setKeys(Leaf.describe(key))
            .setValues(Leaf.describe(fields.subList(key.size(), fields.size())));
    RowSummary.Builder summary = plan.getSummaryBuilder().setValues(Leaf.describe(measured));
    for (SummarizeRows.Measure measure : summarize.measures()) {
      RowSummary.Measure.Builder added =
          summary.addMeasuresBuilder().setField(measured.indexOf(measure.field()));
      Optional.ofNullable(measure.percentile()).ifPresent(added::setPercentile);
    }
    EngineNode results = grouping.addResultNode();
    results.placements.add(Placement.inEngine(summarize.name(), "measures each group"));
    rows.put(summarize.output(), OpenBranch.startRowPlan(results, plan));
  }

  private void addJoin(RowOperator.TemporalJoin join) {
    List<OpenBranch> left = rows.readFields(join, 0, join.left().fields());
    List<OpenBranch> right = rows.readFields(join, 1, join.right().fields());
    Timelines.Builder timelines = Timelines.newBuilder().setBounded(join.output().bounded());
    timelines.getJoinBuilder().setDistance(join.distanceMillis());
    EngineNode node = addTimelines(join, timelines, "symmetric hash join", "JOIN");
    rows.write(join.left(), left, node, join.leftKey(), branch -> withSide(0, branch));
    rows.write(join.right(), right, node, join.rightKey(), branch -> withSide(1, branch));
    // The numbers 1 and 2 are those of the sides' queues, even if the sides need none.
    readTimelines(node, lowering.graph.addQueue(join.name(), 3), /* keyFields= */ 0, join.output());
  }

  /**
   * Returns the branch's columns after a constant that marks the join's side: 0 for the left and 1
   * for the right.
   */
  private static List<Expression> withSide(int side, OpenBranch branch) {
    return Stream.concat(
            Stream.of(Expressions.integer(RowSchema.Type.INT64, side)), branch.columns().stream())
        .toList();
  }

  private void addLastN(RowOperator.LastN last) {
    List<OpenBranch> inputs = rows.readFields(last, 0, last.input().fields());
    Timelines.Builder timelines = Timelines.newBuilder().setBounded(last.input().bounded());
    timelines.getLastRowsBuilder().setCount(last.count()).setEvery(last.every());
    EngineNode node =
        addTimelines(last, timelines, "keeps the last " + last.count(), "LAST " + last.count());
    rows.write(last.input(), inputs, node, last.key(), OpenBranch::columns);
    readTimelines(node, lowering.graph.addQueue(last.name()), last.key().size(), last.output());
  }

  /**
   * Adds a node that keeps a timeline for each key. EXPLAIN prints {@code detail}, and the state
   * format has {@code storedOperation}.
   */
  private EngineNode addTimelines(
      Stateful operator, Timelines.Builder timelines, String detail, String storedOperation) {
    EngineNode node =
        lowering.graph.addNode(operator.stateId(), Node.newBuilder().setTimelines(timelines));
    node.placements.add(Placement.inEngine(operator.name(), detail));
    node.declareStateFormat(StateFormat.of(StateFormat.OPERATION, storedOperation));
    return node;
  }

  /**
   * Has the queue {@code results} turn a timeline node's results into the rows of {@code output}.
   * The first {@code keyFields} fields of the output are in the key of the node's results.
   */
  private void readTimelines(EngineNode node, EngineNode results, int keyFields, Edge output) {
    List<Leaf> fields = output.fields();
    RowPlan.Builder plan =
        RowPlan.newBuilder()
            .setKeys(Leaf.describe(fields.subList(0, keyFields)))
            .setValues(Leaf.describe(fields.subList(keyFields, fields.size())));
    results.readResultsOf(node);
    rows.put(output, OpenBranch.startRowPlan(results, plan));
  }
}
