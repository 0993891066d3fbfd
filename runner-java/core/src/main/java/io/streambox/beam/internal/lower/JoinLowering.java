package io.streambox.beam.internal.lower;

import static io.streambox.beam.internal.proto.RowSchema.Type.BOOLEAN;
import static io.streambox.beam.internal.proto.RowSchema.Type.DATETIME;
import static io.streambox.beam.internal.proto.RowSchema.Type.INT64;

import com.google.common.collect.Iterables;
import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.PackedRowCodec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.Join;
import io.streambox.beam.internal.logical.NestOptionalSides;
import io.streambox.beam.internal.logical.StateId;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.Expression.Function;
import io.streambox.beam.internal.proto.Grouping;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.RowJoin;
import io.streambox.beam.internal.proto.RowPlan;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.proto.View;
import io.streambox.beam.internal.rows.CoGroupedRows;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.JoinedRows;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.LeavesCodec;
import io.streambox.beam.internal.step.FunctionCallSite;
import io.streambox.beam.internal.step.StepFactory;
import io.streambox.beam.internal.step.rowio.JoinSideTag;
import io.streambox.beam.internal.step.rowio.RowFormat;
import io.streambox.beam.internal.step.rowio.RowInput;
import io.streambox.beam.internal.step.rowio.RowSink;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.apache.beam.sdk.transforms.join.RawUnionValue;
import org.apache.beam.sdk.transforms.join.UnionCoder;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.Row;

/**
 * Lowers one {@link Join}. Its sides' branches end at a grouping, or else at a view and a queue. A
 * stage then joins the rows, and starts the branch of the join's output.
 */
final class JoinLowering {
  private final Join join;
  private final Lowering lowering;
  private final NativeEdges rows;
  private final Set<Integer> neededOutputs;

  // For each side, the branches that lead to it, and the leaves that are stored beside its key.
  private final List<List<OpenBranch>> inputs = new ArrayList<>();
  private final List<List<Leaf>> storedFields = new ArrayList<>();

  /** The sides that Java writes straight to the grouping, which have no branches. */
  private final Map<Integer, Edge> directInputs = new HashMap<>();

  private JoinLowering(Join join, Lowering lowering, NativeEdges rows) {
    this.join = join;
    this.lowering = lowering;
    this.rows = rows;
    this.neededOutputs = rows.needed.of(join.output());
    // Reading an input may add nodes, which must come before those that they write to.
    for (int side = 0; side < join.sides().size(); side++) {
      Edge input = join.sides().get(side).input();
      // A bounded side needs a node of its own, by which the grouping can tell when it is complete.
      if (join instanceof Join.Hash || input.bounded() || rows.isInEngine(input)) {
        inputs.add(rows.read(join, side));
      } else {
        inputs.add(List.of());
        directInputs.put(side, lowering.graph.readableByJava(join.name(), input));
      }
      storedFields.add(join.storedFields(side, neededOutputs));
    }
  }

  static void add(Join join, Lowering lowering, NativeEdges rows) {
    JoinLowering joins = new JoinLowering(join, lowering, rows);
    if (join instanceof Join.Hash hash) {
      joins.addHashJoin(hash);
    } else if (join instanceof Join.CoGroup coGroup) {
      joins.addCoGroup(coGroup);
    } else {
      joins.addSortMergeJoin((Join.SortMerge) join);
    }
  }

  static void add(NestOptionalSides nest, Lowering lowering, NativeEdges rows) {
    JoinedRows joined = nest.rows();
    if (nest.needsJava(rows.needed.of(nest.output()))) {
      rows.handToHost(nest.input());
      ProcessFunction<Row, Row> toNested = joined::nest;
      lowering.graph.addCompiled(
          Placement.compiled(nest.name(), "makes a nullable row of each optional side"),
          mapStep(toNested),
          nest.input(),
          nest.output());
      return;
    }
    OpenBranch flat = Iterables.getOnlyElement(rows.read(nest, 0));
    List<Expression> columns = new ArrayList<>();
    nest.output().fields().forEach(leaf -> columns.add(Expressions.nullOf(leaf.packedType())));
    for (Map.Entry<Integer, Integer> leaf : joined.flatIndexes().entrySet()) {
      columns.set(leaf.getKey(), flat.columns().get(leaf.getValue()));
    }
    rows.put(nest.output(), flat.withColumns(columns));
  }

  private void addSortMergeJoin(Join.SortMerge sortMerge) {
    Edge grouped = sortMerge.grouped();
    boolean takesEarliest = grouped.canSortByEarliest();
    GroupingNode grouping = addGrouping(sortMerge.stateId(), grouped, takesEarliest);
    List<Integer> sides = IntStream.range(0, join.sides().size()).boxed().toList();
    for (int side : sides) {
      if (!grouping.isTriggered()) {
        Grouping.JoinSide.Builder described =
            grouping.node.spec.getGroupingBuilder().addJoinSidesBuilder();
        described.setOptional(join.sides().get(side).optional());
        // Only a bounded side ends while the other sides still have rows to drop.
        if (sides.size() > 1 && join.sides().get(side).input().bounded()) {
          inputs.get(side).forEach(branch -> described.addProducers(branch.node().id));
        }
      }
    }
    EngineNode results = grouping.addResultNode();
    String detail = sides.size() == 1 ? "emits each key's rows" : kind() + " of each key's rows";
    results.placements.add(Placement.inEngine(join.name(), detail));
    startOutput(results, sides, RowJoin.newBuilder().setTakesEarliestTimestamp(takesEarliest));
  }

  private void addCoGroup(Join.CoGroup coGroup) {
    EngineNode results =
        addGrouping(coGroup.stateId(), coGroup.grouped(), /* takesEarliest= */ false)
            .addResultNode();
    Edge output = join.output();
    CoGroupedRows coGrouped = new CoGroupedRows(Objects.requireNonNull(output.schema()));
    UnionCoder sides =
        UnionCoder.of(coGrouped.sideSchemas().stream().<Coder<?>>map(RowCoder::of).toList());
    ElementType key = ElementType.ofJava(RowCoder.of(coGrouped.keySchema()));
    Edge groups =
        lowering.graph.newEdge(output, ElementType.kv(key, ElementType.ofJava(sides)).grouped());
    RowChannel channel =
        new RowChannel(results, output, RowChannel.Form.ELEMENTS, RowChannel.Use.COMPUTED);
    lowering.graph.addCompiledReader(
        results,
        encodings -> {
          RowFormat format = encodings.formatOf(channel, coGrouped.newValueCodec());
          Codec keys = new PackedRowCodec(coGrouped.keySchema());
          return RowInput.ofGroups(new RowFormat(keys, format.values(), format.spans()));
        },
        groups);
    ProcessFunction<KV<Row, Iterable<RawUnionValue>>, Row> toRow = coGrouped::toRow;
    lowering.graph.addCompiled(
        Placement.compiled(join.name(), "makes an iterable of each side"),
        mapStep(toRow),
        groups,
        output);
  }

  private static StepFactory mapStep(ProcessFunction<?, ?> function) {
    FunctionCallSite site = new FunctionCallSite();
    return (context, outputs) -> site.newMapStep(context, function, outputs.get(0));
  }

  /** Adds the node that groups the rows of all sides, each of which starts with a tag. */
  private GroupingNode addGrouping(StateId stateId, Edge grouped, boolean takesEarliest) {
    GroupingNode.Operation operation = GroupingNode.Operation.allValues("groups on " + keyNames());
    GroupingNode grouping =
        takesEarliest
            ? GroupingNode.addTimestamped(stateId, grouped, operation, lowering)
            : GroupingNode.add(stateId, grouped, operation, lowering);
    for (int side = 0; side < inputs.size(); side++) {
      for (OpenBranch branch : inputs.get(side)) {
        List<Expression> value = new ArrayList<>(List.of(tagOf(side, takesEarliest)));
        value.addAll(branch.columnsOf(storedFields.get(side)));
        end(branch, side, grouping.node, keyOf(side, branch), value);
      }
      Edge direct = directInputs.get(side);
      if (direct != null) {
        addDirectWrite(direct, new JoinSideTag(side, takesEarliest), grouping.node);
      }
    }
    return grouping;
  }

  /** Adds a step that writes the same keys and values as a side's branch would. */
  private void addDirectWrite(Edge input, JoinSideTag tag, EngineNode grouping) {
    Join.Side side = join.sides().get(tag.side());
    List<Leaf> key = new ArrayList<>();
    for (Leaf leaf : side.key()) {
      Schema.Field field = leaf.field().withNullable(join.isNullableKey(key.size()));
      key.add(new Leaf(leaf.index(), leaf.name(), leaf.path(), field));
    }
    List<Leaf> fields = storedFields.get(tag.side());
    SchemaCoder<?> coder = (SchemaCoder<?>) side.input().type().coder();
    Codec keys = new LeavesCodec(coder, key);
    Codec values = new LeavesCodec(coder, fields);
    RowChannel channel =
        new RowChannel(grouping, input, RowChannel.Form.ELEMENTS, RowChannel.Use.COMPUTED);
    lowering.graph.addCompiledWrite(
        Placement.compiled(join.name(), "writes rows"),
        encodings -> {
          RowFormat format =
              new RowFormat(keys, values, encodings.formatOf(channel, values).spans());
          return new RowSink(format, tag).to(grouping.id);
        },
        input,
        grouping);
    grouping.declareStateFormatLazily(encodings -> join.formatOf(tag.side(), fields));
  }

  private static Expression tagOf(int side, boolean withTimestamp) {
    Expression number = Expressions.integer(INT64, side);
    if (!withTimestamp) {
      return number;
    }
    Expression timestamp =
        Expressions.cast(Expressions.call(Function.TIMESTAMP, DATETIME), INT64, false);
    Expression factor = Expressions.integer(INT64, JoinSideTag.TIMESTAMP_FACTOR);
    return Expressions.call(
        Function.ADD, INT64, Expressions.call(Function.MULTIPLY, INT64, timestamp, factor), number);
  }

  private void addHashJoin(Join.Hash hash) {
    int build = hash.buildSide();
    int probe = hash.probeSide();
    View.Builder contents =
        View.newBuilder().setWindowing(Windowings.closing(join.sides().get(build).input()));
    EngineNode view =
        lowering.graph.addNode(join.stateIdOf(build), Node.newBuilder().setView(contents));
    view.isBoundedView = true;
    view.placements.add(Placement.inEngine(join.name(), "kept as a side input"));
    for (OpenBranch branch : inputs.get(build)) {
      // A view keeps only its rows' values.
      List<Expression> value = new ArrayList<>(keyOf(build, branch));
      value.addAll(branch.columnsOf(storedFields.get(build)));
      end(branch, build, view, List.of(), value);
    }

    EngineNode node = lowering.graph.addQueue(join.stateIdOf(probe).step());
    node.waitingElements = join.sides().get(probe).input();
    node.spec
        .getStageBuilder()
        .addSideInputsBuilder()
        .setView(view.id)
        .setNeedsWholeView(true)
        .setRetention(EventTime.FOREVER);
    node.placements.add(Placement.inEngine(join.name(), kind() + " by a hash of " + keyNames()));
    for (OpenBranch branch : inputs.get(probe)) {
      end(branch, probe, node, keyOf(probe, branch), branch.columnsOf(storedFields.get(probe)));
    }
    startOutput(node, List.of(probe, build), RowJoin.newBuilder());
  }

  /**
   * A key's field is nullable on every side if it is on any, so that equal keys are equal bytes.
   */
  private List<Expression> keyOf(int side, OpenBranch branch) {
    List<Expression> key = new ArrayList<>();
    for (Leaf leaf : join.sides().get(side).key()) {
      key.add(
          Expressions.cast(
              branch.columnOf(leaf), leaf.packedType(), join.isNullableKey(key.size())));
    }
    return key;
  }

  /** Ends one of a side's branches at the node that stores the side. */
  private void end(
      OpenBranch branch,
      int side,
      EngineNode target,
      List<Expression> key,
      List<Expression> value) {
    branch.endAt(target, join.name(), key, value);
    target.declareStateFormatLazily(encodings -> join.formatOf(side, storedFields.get(side)));
  }

  /**
   * Makes a stage join its input, and starts the output's branch there. {@code sides} has the
   * indexes of the join's sides, in the order in which the engine numbers them.
   */
  private void startOutput(EngineNode node, List<Integer> sides, RowJoin.Builder spec) {
    RowPlan.Builder plan = RowPlan.newBuilder();
    RowSchema.Builder keys = plan.getKeysBuilder();
    for (Leaf leaf : join.sides().get(0).key()) {
      boolean nullable = join.isNullableKey(keys.getFieldsCount());
      keys.addFieldsBuilder().setType(leaf.packedType()).setNullable(nullable);
    }
    RowSchema.Builder values = plan.getValuesBuilder();
    int[] firstColumns = new int[sides.size()];
    for (int side : sides) {
      boolean optional = join.sides().get(side).optional();
      RowSchema fields = Leaf.describe(storedFields.get(side));
      spec.addSidesBuilder().setFields(fields).setOptional(optional);
      firstColumns[side] = keys.getFieldsCount() + values.getFieldsCount();
      for (RowSchema.Field field : fields.getFieldsList()) {
        values.addFields(field.toBuilder().setNullable(optional || field.getNullable()));
      }
      if (optional) {
        values.addFieldsBuilder().setType(BOOLEAN);
      }
    }
    node.spec.getStageBuilder().setJoin(spec);
    OpenBranch joined = OpenBranch.startRowPlan(node, plan);
    List<Expression> projections = new ArrayList<>();
    for (int side = 0; side < firstColumns.length; side++) {
      projections.addAll(outputsOf(side, joined.columns(), firstColumns[side]));
    }
    rows.put(join.output(), joined.project(join.name(), projections, neededOutputs));
  }

  /**
   * Returns the output's leaves for one side, in terms of the stage's {@code columns}, among which
   * the side's stored fields start at {@code first}.
   */
  private List<Expression> outputsOf(int index, List<Expression> columns, int first) {
    Join.Side side = join.sides().get(index);
    List<Leaf> stored = storedFields.get(index);
    Expression hasRow = Expressions.column(first + stored.size(), BOOLEAN, false);
    List<Expression> outputs = new ArrayList<>();
    for (Leaf leaf : side.input().fields()) {
      RowSchema.Type type = leaf.packedType();
      Expression none = Expressions.nullOf(type);
      if (stored.contains(leaf)) {
        outputs.add(columns.get(first + stored.indexOf(leaf)));
      } else if (!side.key().contains(leaf)) {
        outputs.add(none);
      } else {
        Expression key = columns.get(side.key().indexOf(leaf));
        outputs.add(
            side.optional()
                ? Expressions.call(Function.CASE, type, true, List.of(hasRow, key, none))
                : Expressions.cast(key, type, leaf.type().getNullable()));
      }
    }
    if (side.optional()) {
      outputs.add(hasRow);
    }
    return outputs;
  }

  private String keyNames() {
    return join.sides().get(0).key().stream().map(Leaf::name).collect(Collectors.joining(", "));
  }

  private String kind() {
    return join.sides().stream().anyMatch(Join.Side::optional) ? "outer join" : "inner join";
  }
}
