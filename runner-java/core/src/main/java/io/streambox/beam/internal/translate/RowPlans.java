package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.PackedRowCodec;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Output;
import io.streambox.beam.internal.proto.RowColumn;
import io.streambox.beam.internal.proto.RowPlan;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.LeavesCodec;
import io.streambox.beam.internal.step.RowInput;
import io.streambox.beam.internal.step.RowSink;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.apache.beam.sdk.values.Row;
import org.jspecify.annotations.Nullable;

/** The datasets whose rows are in the engine, and the ways into and out of that. */
final class RowPlans {
  private final Translation job;
  private final Map<String, List<RowFeed>> feeds = new HashMap<>();

  RowPlans(Translation job) {
    this.job = job;
  }

  boolean has(String dataset) {
    return feeds.containsKey(dataset);
  }

  /** Empty if Java makes its elements. */
  List<RowFeed> feedsOf(Dataset data) {
    return feeds.getOrDefault(data.id(), List.of());
  }

  /** Null if its elements have no schema. */
  @Nullable SchemaCoder<?> coderOf(Dataset data) {
    return job.coders.get(data.coderId()) instanceof SchemaCoder<?> coder ? coder : null;
  }

  List<Leaf> leavesOf(Dataset data) {
    return Leaf.allOf(Objects.requireNonNull(coderOf(data)).getSchema());
  }

  /** Whether it is of Rows with such fields. A user may have given it some other coder. */
  boolean holds(Dataset data, RowSchema fields) {
    SchemaCoder<?> coder = coderOf(data);
    return coder != null
        && coder.getEncodedTypeDescriptor().getRawType() == Row.class
        && Leaf.describe(leavesOf(data)).equals(fields);
  }

  void put(Dataset data, List<RowFeed> ways) {
    feeds.put(data.id(), ways);
  }

  /** Makes {@code output} by one more step on each of the ways. */
  void extend(
      List<RowFeed> ways, Placement placement, UnaryOperator<RowFeed> step, Dataset output) {
    ways.stream()
        .map(RowFeed::node)
        .distinct()
        .forEach(node -> job.graph.placements.get(node).add(placement));
    put(output, ways.stream().map(step).toList());
  }

  /** The ways to some fields of a dataset. If Java makes it, that writes just those. */
  List<RowFeed> reach(String reader, Dataset data, List<Leaf> needed) {
    if (has(data.id())) {
      return feedsOf(data);
    }
    List<Leaf> written = needed.stream().distinct().toList();
    Dataset input = job.graph.compiled(reader, data);
    int node = addStage(reader);
    Codec codec = new LeavesCodec(Objects.requireNonNull(coderOf(data)), written);
    job.graph.traits.noteRows(node, data, " as " + written.stream().map(Leaf::name).toList());
    job.graph.addCompiledWrite(
        Placement.compiled(reader, "writes rows"),
        new RowSink(job.graph.rows(input, Rows.Form.ELEMENTS).forJava(job.coders, codec)).to(node),
        input,
        node);
    RowFeed feed = startAt(node, RowPlan.newBuilder().setValues(Leaf.describe(written)));
    List<RowColumn> columns =
        new ArrayList<>(Collections.nCopies(leavesOf(data).size(), RowFeed.constant(0)));
    written.forEach(leaf -> columns.set(leaf.index(), feed.columns().get(written.indexOf(leaf))));
    return List.of(feed.withColumns(columns));
  }

  /** Adds a stage node that reads these nodes, and can keep their order. */
  int addStage(String name, int... inputs) {
    Node.Builder node =
        Node.newBuilder().setStage(io.streambox.beam.internal.proto.Stage.getDefaultInstance());
    Arrays.stream(inputs).forEach(input -> node.addInputsBuilder().setNode(input));
    int id = job.graph.addNode(name, node);
    job.graph.possibleOrders.put(id, io.streambox.beam.internal.proto.Stage.Order.BY_PRODUCER);
    return id;
  }

  /** Makes a stage node a row plan. */
  RowFeed startAt(int node, RowPlan.Builder plan) {
    RowPlan.Builder rows =
        job.graph.nodes.get(node).getStageBuilder().setRows(plan).getRowsBuilder();
    return RowFeed.start(node, rows::addBranches, plan.getKeys(), plan.getValues());
  }

  /** Ends each of the ways at a later node. */
  void write(
      Dataset data,
      List<RowFeed> ways,
      int target,
      List<Leaf> key,
      Function<RowFeed, List<RowColumn>> value) {
    Node.Builder reader = job.graph.nodes.get(target);
    for (RowFeed feed : ways) {
      feed.plan()
          .accept(
              feed.branch().toBuilder()
                  .setPort(target)
                  .addAllKey(feed.columnsOf(key))
                  .addAllValue(value.apply(feed))
                  .build());
      List<Integer> fields =
          value.apply(feed).stream().map(column -> fieldOf(column, feed)).toList();
      job.graph.traits.noteRows(
          target, data, " by " + key.stream().map(Leaf::name).toList() + " as " + fields);
      Output port = Output.newBuilder().setNode(feed.node()).setPort(target).build();
      if (!reader.getInputsList().contains(port)) {
        reader.addInputs(port);
      }
    }
  }

  /** Which leaf it is, converted or not; or below 0 for a constant, such as a join's side. */
  private static int fieldOf(RowColumn column, RowFeed feed) {
    return column.getConversion() == RowColumn.Conversion.CONSTANT
        ? -1 - (int) column.getConstant()
        : Math.max(
            feed.columns().indexOf(column),
            feed.columns().indexOf(column.toBuilder().clearConversion().build()));
  }

  /** Has the dataset start a stage, if it is in the engine and does not yet. */
  void handToJava(String dataset) {
    if (!has(dataset) || job.graph.produces(dataset)) {
      return;
    }
    Dataset data = job.components.dataset(dataset);
    int node = addStage(data.name());
    write(data, feedsOf(data), node, List.of(), RowFeed::columns);
    Codec codec = new PackedRowCodec(Objects.requireNonNull(coderOf(data)).getSchema());
    job.graph.addCompiledReader(
        node,
        RowInput.of(job.graph.rows(data, Rows.Form.ELEMENTS).forJava(job.coders, codec)),
        data);
  }
}
