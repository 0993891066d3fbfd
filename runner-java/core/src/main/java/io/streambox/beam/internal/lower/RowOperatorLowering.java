package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.codec.WordCodec;
import io.streambox.beam.internal.logical.AggregateCall;
import io.streambox.beam.internal.logical.AggregateFunction;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.RowOperator;
import io.streambox.beam.internal.logical.StateFormat;
import io.streambox.beam.internal.logical.Stateful;
import io.streambox.beam.internal.proto.Ingress;
import io.streambox.beam.internal.proto.NativeSource;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.RowColumn;
import io.streambox.beam.internal.proto.RowPlan;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.proto.RowSummary;
import io.streambox.beam.internal.proto.Timelines;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.SummarizeRows;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Lowers the operators on rows. An operator that looks at each row alone becomes a part of the row
 * plan of the node that feeds it. An operator that keeps state becomes a node.
 */
final class RowOperatorLowering {
  private static final RowColumn ONE = OpenBranch.constant(1);

  private final Lowering lowering;

  /** The edges whose rows are in the engine, each with the row-plan branches that lead to it. */
  private final NativeEdges rows;

  RowOperatorLowering(Lowering lowering, NativeEdges rows) {
    this.lowering = lowering;
    this.rows = rows;
  }

  void add(RowOperator operator) {
    if (operator instanceof RowOperator.Filter filter) {
      rows.extend(
          filter,
          "tests " + filter.field().name(),
          branch -> branch.filter(filter.test(), filter.field()));
    } else if (operator instanceof RowOperator.LookUp lookUp) {
      rows.extend(lookUp, "looks up", branch -> branch.lookUp(lookUp.table(), lookUp.key()));
    } else if (operator instanceof RowOperator.Project project) {
      List<Leaf> selected = Objects.requireNonNull(project.selected());
      rows.extend(
          project, "copies nothing", branch -> branch.withColumns(branch.columnsOf(selected)));
    } else if (operator instanceof RowOperator.AssignWindows window) {
      rows.extend(window, "", branch -> branch.inWindows(window.output().windowing()));
    } else if (operator instanceof RowOperator.UnionAll union) {
      rows.extend(union, "", UnaryOperator.identity());
    } else if (operator instanceof RowOperator.IngressScan scan) {
      addScan(scan);
    } else if (operator instanceof RowOperator.FieldAggregate aggregate) {
      addAggregate(aggregate);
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

  private void addAggregate(RowOperator.FieldAggregate aggregate) {
    List<Leaf> key = aggregate.key();
    List<AggregateCall> calls = aggregate.calls();
    Stream<Leaf> arguments = calls.stream().flatMap(call -> Stream.ofNullable(call.field()));
    List<OpenBranch> inputs =
        rows.read(
            aggregate.name(), aggregate.input(), Stream.concat(key.stream(), arguments).toList());
    // The engine finds the distinct keys by counting them, and the count is then left unread.
    List<AggregateFunction> functions =
        calls.isEmpty()
            ? List.of(AggregateFunction.DISTINCT)
            : calls.stream().map(AggregateCall::function).toList();
    GroupingNode grouping =
        GroupingNode.add(
            aggregate.stateId(), aggregate.input(), GroupingNode.Operation.of(functions), lowering);
    rows.write(
        aggregate.input(),
        inputs,
        grouping.node,
        key,
        branch -> calls.isEmpty() ? List.of(ONE) : argumentsOf(calls, branch));

    RowSchema.Builder resultTypes = RowSchema.newBuilder();
    calls.forEach(call -> resultTypes.addFieldsBuilder().setType(call.resultType()));
    if (calls.isEmpty()) {
      resultTypes.addFieldsBuilder().setType(RowSchema.Type.INT64);
    }
    OpenBranch results =
        OpenBranch.startRowPlan(
            grouping.addResultNode(),
            RowPlan.newBuilder().setKeys(Leaf.describe(key)).setValues(resultTypes));
    // The output has the key's columns, and then each call's result, which has the same position in
    // the grouping's results.
    List<RowColumn> columns = new ArrayList<>(results.columns().subList(0, key.size()));
    calls.forEach(call -> columns.add(resultOf(call, results.columns().get(columns.size()))));
    rows.put(aggregate.output(), results.withColumns(columns));
  }

  private static List<RowColumn> argumentsOf(List<AggregateCall> calls, OpenBranch branch) {
    List<RowColumn> columns = new ArrayList<>();
    for (AggregateCall call : calls) {
      Leaf field = call.field();
      RowColumn column = field == null ? ONE : branch.columnOf(field);
      columns.add(
          call.convertsField()
              ? column.toBuilder().setConversion(RowColumn.Conversion.TO_DOUBLE).build()
              : column);
      // Among several functions, a mean takes two columns: the number and a count of 1.
      if (calls.size() > 1
          && call.function().argument() == AggregateFunction.Argument.COUNTED_DOUBLE) {
        columns.add(ONE);
      }
    }
    return columns;
  }

  /**
   * Returns the column of a call's result, narrowed to 32 bits if need be. A sum of ints wraps
   * around as it does in Java, while a minimum or maximum is clamped.
   */
  private static RowColumn resultOf(AggregateCall call, RowColumn word) {
    if (!call.narrowsResult()) {
      return word;
    }
    boolean wraps = call.function().results().equals(WordCodec.INTEGER);
    return word.toBuilder()
        .setConversion(
            wraps ? RowColumn.Conversion.WRAP_TO_INT32 : RowColumn.Conversion.CLAMP_TO_INT32)
        .build();
  }

  /**
   * Adds a grouping that keeps each key's values, and a row plan that reduces each group to its
   * measures. A measure is a percentile of a field, or a count of its distinct values.
   */
  private void addSummarize(RowOperator.Summarize summarize) {
    List<Leaf> key = summarize.key();
    List<Leaf> measured =
        summarize.measures().stream().map(SummarizeRows.Measure::field).distinct().toList();
    List<OpenBranch> inputs =
        rows.read(
            summarize.name(),
            summarize.input(),
            Stream.concat(key.stream(), measured.stream()).toList());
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
    List<OpenBranch> left = rows.read(join.name(), join.left(), join.left().fields());
    List<OpenBranch> right = rows.read(join.name(), join.right(), join.right().fields());
    Timelines.Builder timelines = Timelines.newBuilder().setBounded(join.output().bounded());
    timelines.getJoinBuilder().setDistance(join.distanceMillis());
    EngineNode node = addTimelines(join, timelines, "symmetric hash join", "JOIN");
    rows.write(join.left(), left, node, join.leftKey(), branch -> withSide(0, branch));
    rows.write(join.right(), right, node, join.rightKey(), branch -> withSide(1, branch));
    readTimelines(node, /* keyFields= */ 0, join.output());
  }

  /**
   * Returns the branch's columns after a constant that marks the join's side: 0 for the left and 1
   * for the right.
   */
  private static List<RowColumn> withSide(int side, OpenBranch branch) {
    return Stream.concat(Stream.of(OpenBranch.constant(side)), branch.columns().stream()).toList();
  }

  private void addLastN(RowOperator.LastN last) {
    List<OpenBranch> inputs = rows.read(last.name(), last.input(), last.input().fields());
    Timelines.Builder timelines = Timelines.newBuilder().setBounded(last.input().bounded());
    timelines.getLastRowsBuilder().setCount(last.count()).setEvery(last.every());
    EngineNode node =
        addTimelines(last, timelines, "keeps the last " + last.count(), "LAST " + last.count());
    rows.write(last.input(), inputs, node, last.key(), OpenBranch::columns);
    readTimelines(node, last.key().size(), last.output());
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
   * Adds the node that turns the results of a timeline node into the rows of {@code output}. The
   * first {@code keyFields} fields of the output are in the key of the node's results.
   */
  private void readTimelines(EngineNode node, int keyFields, Edge output) {
    List<Leaf> fields = output.fields();
    RowPlan.Builder plan =
        RowPlan.newBuilder()
            .setKeys(Leaf.describe(fields.subList(0, keyFields)))
            .setValues(Leaf.describe(fields.subList(keyFields, fields.size())));
    EngineNode results = lowering.graph.addQueue(node.name());
    results.readResultsOf(node);
    rows.put(output, OpenBranch.startRowPlan(results, plan));
  }
}
