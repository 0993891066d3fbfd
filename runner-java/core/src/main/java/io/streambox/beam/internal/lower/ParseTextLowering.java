package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.PackedFields;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.ParseText;
import io.streambox.beam.internal.logical.StateFormat;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.proto.RowPlan;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.step.rowio.RowInput;
import io.streambox.beam.internal.step.rowio.RowSink;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.beam.sdk.schemas.Schema;

/**
 * Lowers a {@link ParseText} to a node whose input rows are text, and whose row plan parses them.
 * One branch of that plan hands the unparsed records back to Java.
 */
final class ParseTextLowering {
  // The columns that the engine's parser has before the fields.
  private static final Expression IS_CONVERTED =
      Expressions.column(0, RowSchema.Type.BOOLEAN, /* nullable= */ false);
  private static final Expression RECORD =
      Expressions.column(1, RowSchema.Type.STRING, /* nullable= */ false);

  private ParseTextLowering() {}

  static void add(ParseText parse, PhysicalGraph graph, NativeEdges rows) {
    Set<Integer> needed = rows.needed.of(parse.rows());
    List<Leaf> fields = Leaf.allOf(parse.format().schema());
    List<Leaf> used = fields.stream().filter(leaf -> needed.contains(leaf.index())).toList();

    // The fields that are not used need placeholders, since columns are found by field index.
    List<Expression> planColumns = new ArrayList<>(List.of(IS_CONVERTED, RECORD));
    List<Expression> fieldColumns = new ArrayList<>();
    fields.forEach(leaf -> fieldColumns.add(Expressions.nullOf(leaf.packedType())));
    for (Leaf leaf : used) {
      Expression column =
          Expressions.column(planColumns.size(), leaf.packedType(), leaf.type().getNullable());
      planColumns.add(column);
      fieldColumns.set(leaf.index(), column);
    }
    RowPlan.Builder plan = RowPlan.newBuilder().setValues(Expressions.describe(planColumns));
    parse.format().setAsInputOf(plan, used, parse.inLineBlocks());

    EngineNode node = addTextQueue(parse, graph);
    node.placements.add(Placement.inEngine(parse.name(), describe(parse, used)));
    OpenBranch records = OpenBranch.startRowPlan(node, plan);
    rows.put(parse.rows(), records.filter(parse.name(), IS_CONVERTED).withColumns(fieldColumns));
    handBackUnparsed(parse, records, graph, rows);
  }

  private static String describe(ParseText parse, List<Leaf> used) {
    String parses = "parses " + parse.format().name();
    return used.isEmpty()
        ? parses + ", and keeps no field"
        : used.stream().map(Leaf::name).collect(Collectors.joining(", ", parses + " for ", ""));
  }

  /** Adds a node, and the step that writes the operator's input to it. */
  private static EngineNode addTextQueue(ParseText parse, PhysicalGraph graph) {
    // Elements that a harness makes must pass through a queue before a compiled step can read them.
    Edge input = graph.readableByJava(parse.name(), parse.input());
    EngineNode node = graph.addQueue(parse.name());
    // A string and a byte array have the same packed form.
    boolean isBytes = input.type().kind() == ElementType.Kind.BYTES;
    Codec codec = PackedFields.codecOf(isBytes ? Schema.FieldType.BYTES : Schema.FieldType.STRING);
    boolean inBlocks = parse.inLineBlocks();
    node.declareStateFormatLazily(
        encodings -> StateFormat.ofElements(input, inBlocks ? " as [lines]" : " as [record]"));
    graph.addCompiledWrite(
        Placement.compiled(parse.name(), inBlocks ? "writes blocks of lines" : "writes text"),
        encodings -> {
          RowSink sink = new RowSink(encodings.formatOf(channel(node, input), codec));
          return isBytes ? sink.to(node.id) : sink.stringsTo(node.id);
        },
        input,
        node);
    return node;
  }

  private static void handBackUnparsed(
      ParseText parse, OpenBranch records, PhysicalGraph graph, NativeEdges rows) {
    Edge unparsed = parse.unparsed();
    Expression isUnparsed =
        Expressions.call(Expression.Function.NOT, RowSchema.Type.BOOLEAN, IS_CONVERTED);
    EngineNode node = graph.addQueue(parse.name());
    node.placements.add(
        Placement.compiled(parse.name(), "only for records that the engine leaves to Beam")
            .asFallback());
    rows.write(
        unparsed,
        List.of(records.filter(parse.name(), isUnparsed)),
        node,
        /* key= */ List.of(),
        branch -> List.of(RECORD));
    Codec codec = PackedFields.codecOf(Schema.FieldType.STRING);
    graph.addCompiledReader(
        node,
        encodings -> RowInput.of(encodings.formatOf(channel(node, unparsed), codec)),
        unparsed);
  }

  private static RowChannel channel(EngineNode node, Edge edge) {
    return new RowChannel(node, edge, RowChannel.Form.ELEMENTS, RowChannel.Use.COMPUTED);
  }
}
