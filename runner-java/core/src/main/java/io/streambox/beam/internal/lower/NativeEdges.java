package io.streambox.beam.internal.lower;

import com.google.common.collect.Iterables;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.PackedRowCodec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Join;
import io.streambox.beam.internal.logical.NeededColumns;
import io.streambox.beam.internal.logical.RowOperator;
import io.streambox.beam.internal.logical.StateFormat;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.RowPlan;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.LeavesCodec;
import io.streambox.beam.internal.step.rowio.RowInput;
import io.streambox.beam.internal.step.rowio.RowSink;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.beam.sdk.schemas.SchemaCoder;

/**
 * Keeps track of the edges whose rows are in the engine, and moves rows in and out of it. Such an
 * edge is reached by {@link OpenBranch}es, which are branches of row plans that do not yet end at
 * another node.
 */
final class NativeEdges {
  final NeededColumns needed;

  private final PhysicalGraph graph;
  private final StoredState stored;

  /** The branches that lead to each such edge, by its id. An edge after a Flatten has several. */
  private final Map<String, List<OpenBranch>> branches = new HashMap<>();

  NativeEdges(PhysicalGraph graph, NeededColumns needed, StoredState stored) {
    this.stored = stored;
    this.needed = needed;
    this.graph = graph;
  }

  void put(Edge edge, OpenBranch branch) {
    branches.put(edge.id(), List.of(branch));
  }

  boolean isInEngine(Edge edge) {
    return branches.containsKey(edge.id());
  }

  /**
   * Makes an operator's output by applying {@code extension} to every branch of its inputs. {@code
   * detail} is what EXPLAIN says of the operator.
   */
  void extend(RowOperator operator, String detail, UnaryOperator<OpenBranch> extension) {
    List<OpenBranch> inputs = new ArrayList<>();
    for (int index = 0; index < operator.inputs().size(); index++) {
      inputs.addAll(read(operator, index));
    }
    inputs.stream()
        .map(OpenBranch::node)
        .distinct()
        .forEach(node -> node.placements.add(Placement.inEngine(operator.name(), detail)));
    branches.put(
        Iterables.getOnlyElement(operator.outputs()).id(), inputs.stream().map(extension).toList());
  }

  /** Returns the branches through which an operator reads what it needs of one of its inputs. */
  List<OpenBranch> read(RowOperator reader, int index) {
    Set<Integer> indexes = needed.neededBy(reader, index);
    // Fields of a fixed size go first, so that the engine finds them without reading the others.
    return readFields(
        reader,
        index,
        reader.inputs().get(index).fields().stream()
            .filter(leaf -> indexes.contains(leaf.index()))
            .sorted(Comparator.comparing(leaf -> !leaf.hasFixedSize()))
            .toList());
  }

  /**
   * Returns the branches through which an operator reads some fields of one of its inputs. If Java
   * makes the input, a step is added that writes just those fields to the engine, in that order.
   */
  List<OpenBranch> readFields(RowOperator reader, int index, List<Leaf> fields) {
    Edge edge = reader.inputs().get(index);
    List<OpenBranch> existing = branches.get(edge.id());
    if (existing != null) {
      return existing;
    }
    List<Leaf> written = fields.stream().distinct().toList();
    // Elements that a harness makes must pass through a queue before a compiled step can read them.
    Edge input = graph.readableByJava(reader.name(), edge);
    EngineNode node = addInputQueue(reader, index);
    Codec codec = new LeavesCodec((SchemaCoder<?>) edge.type().coder(), written);
    node.declareStateFormatLazily(
        encodings -> StateFormat.ofElements(edge, " as " + namesOf(written)));
    graph.addCompiledWrite(
        Placement.compiled(reader.name(), "writes rows"),
        encodings -> new RowSink(encodings.formatOf(packedRows(node, input), codec)).to(node.id),
        input,
        node);
    OpenBranch branch =
        OpenBranch.startRowPlan(node, RowPlan.newBuilder().setValues(Leaf.describe(written)));
    // The fields that were not written are never read, but need placeholders, since columns are
    // found by field index.
    List<Expression> columns = new ArrayList<>();
    edge.fields().forEach(leaf -> columns.add(Expressions.nullOf(leaf.packedType())));
    written.forEach(leaf -> columns.set(leaf.index(), branch.columns().get(written.indexOf(leaf))));
    return List.of(branch.withColumns(columns));
  }

  /**
   * An input that is in the engine has no queue. The other inputs' queues keep their names and
   * numbers all the same, so that a snapshot's rows return to the queue that they were in.
   */
  private EngineNode addInputQueue(RowOperator reader, int index) {
    return reader instanceof Join join
        ? graph.addQueue(join.inputQueueOf(index))
        : graph.addQueue(reader.name(), index + 1);
  }

  /**
   * Ends each of an edge's {@code open} branches at the node {@code target}. That node gets rows
   * whose key is the fields {@code key}, and whose value is the columns that {@code valueOf}
   * returns for the branch.
   */
  void write(
      Edge edge,
      List<OpenBranch> open,
      EngineNode target,
      List<Leaf> key,
      Function<OpenBranch, List<Expression>> valueOf) {
    for (OpenBranch branch : open) {
      branch.endAt(target, target.name(), branch.columnsOf(key), valueOf.apply(branch));
      List<Integer> fields =
          valueOf.apply(branch.withLogicalColumns()).stream()
              .map(NativeEdges::fieldIndexOf)
              .toList();
      // A Select can take one field twice, and a snapshot may name the first of those copies.
      List<Integer> firstCopies = fields.stream().map(field -> firstCopyOf(field, branch)).toList();
      Function<List<Integer>, StateFormat> formatOf =
          indexes -> StateFormat.ofElements(edge, " by " + namesOf(key) + " as " + indexes);
      target.declareStateFormatLazily(
          encodings -> {
            StateFormat ofFirstCopies = formatOf.apply(firstCopies);
            return stored.holdsElements(target.stateId, ofFirstCopies)
                ? ofFirstCopies
                : formatOf.apply(fields);
          });
    }
  }

  /**
   * Returns the number by which a state format describes a stored field, which is given as a
   * logical expression: the index of the leaf that it holds, converted or not. For an integer
   * literal, such as the one that marks the side of a join, it returns -1 minus the integer.
   */
  private static int fieldIndexOf(Expression field) {
    if (field.hasColumn()) {
      return field.getColumn();
    }
    return field.getCall().getArgumentsCount() > 0
        ? fieldIndexOf(field.getCall().getArguments(0))
        : -1 - (int) field.getLiteral().getInteger();
  }

  /**
   * Returns the first leaf that is in the same column as a stored field, unless it is a literal.
   */
  private static int firstCopyOf(int field, OpenBranch branch) {
    List<Expression> columns = branch.columns();
    return field < 0 ? field : columns.indexOf(columns.get(field));
  }

  /** Makes an edge whose rows are in the engine start a compiled stage, unless it does already. */
  void handToHost(Edge edge) {
    List<OpenBranch> open = branches.get(edge.id());
    if (open == null || graph.makes(edge)) {
      return;
    }
    EngineNode node = graph.addQueue(edge.name());
    write(edge, open, node, List.of(), OpenBranch::columns);
    Codec codec = new PackedRowCodec(Objects.requireNonNull(edge.schema()));
    graph.addCompiledReader(
        node, encodings -> RowInput.of(encodings.formatOf(packedRows(node, edge), codec)), edge);
  }

  /**
   * Returns the channel for an edge's packed rows. No harness sees those, so they need not carry
   * windows that the engine can assign.
   */
  private static RowChannel packedRows(EngineNode node, Edge edge) {
    return new RowChannel(node, edge, RowChannel.Form.ELEMENTS, RowChannel.Use.COMPUTED);
  }

  private static List<String> namesOf(List<Leaf> fields) {
    return fields.stream().map(Leaf::name).toList();
  }
}
