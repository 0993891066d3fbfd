package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.proto.RowBranch;
import io.streambox.beam.internal.proto.RowColumn;
import io.streambox.beam.internal.proto.RowLookUp;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.proto.RowTest;
import io.streambox.beam.internal.rows.Leaf;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One way by which rows reach a dataset without entering Java: a branch of a node's row plan, so
 * far. Nothing is copied until it is written to another node.
 *
 * @param plan takes the branch once it has an end
 * @param columns where each {@link Leaf} of the dataset's schema is
 * @param parts how many a row has so far
 */
record RowFeed(
    int node, Consumer<RowBranch> plan, RowBranch branch, List<RowColumn> columns, int parts) {
  /** Its columns are the fields of the key, and then those of the value. */
  static RowFeed start(int node, Consumer<RowBranch> plan, RowSchema keys, RowSchema values) {
    List<RowColumn> columns = new ArrayList<>(columnsOf(1, keys));
    columns.addAll(columnsOf(0, values));
    return new RowFeed(node, plan, RowBranch.getDefaultInstance(), columns, 2);
  }

  private static List<RowColumn> columnsOf(int part, RowSchema schema) {
    return IntStream.range(0, schema.getFieldsCount())
        .mapToObj(field -> RowColumn.newBuilder().setPart(part).setField(field).build())
        .toList();
  }

  static RowColumn constant(long word) {
    return RowColumn.newBuilder()
        .setConversion(RowColumn.Conversion.CONSTANT)
        .setConstant(word)
        .build();
  }

  RowColumn columnOf(Leaf leaf) {
    return columns.get(leaf.index());
  }

  List<RowColumn> columnsOf(List<Leaf> leaves) {
    return leaves.stream().map(this::columnOf).toList();
  }

  RowFeed withColumns(List<RowColumn> others) {
    return new RowFeed(node, plan, branch, others, parts);
  }

  RowFeed then(RowTest.Builder test) {
    RowBranch longer =
        branch.toBuilder().addSteps(RowBranch.Step.newBuilder().setTest(test)).build();
    return new RowFeed(node, plan, longer, columns, parts);
  }

  RowFeed then(RowLookUp.Builder lookUp) {
    RowBranch longer =
        branch.toBuilder().addSteps(RowBranch.Step.newBuilder().setLookUp(lookUp)).build();
    List<RowColumn> wider = new ArrayList<>(columns);
    wider.addAll(columnsOf(parts, lookUp.getSchema()));
    return new RowFeed(node, plan, longer, wider, parts + 1);
  }

  RowFeed inWindows(RowBranch.Windows kind, @Nullable WindowAssigner assigner) {
    RowBranch.Builder windowed = branch.toBuilder().setWindows(kind).clearAssigner();
    if (assigner != null && !assigner.sessions()) {
      windowed.setAssigner(Windowings.describe(assigner));
    }
    return new RowFeed(node, plan, windowed.build(), columns, parts);
  }
}
