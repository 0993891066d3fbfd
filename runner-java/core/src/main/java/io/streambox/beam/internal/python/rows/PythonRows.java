package io.streambox.beam.internal.python.rows;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.streambox.beam.internal.beam.ExpressionLimits;
import io.streambox.beam.internal.beam.NotNativeException;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.PythonRowTransform;
import io.streambox.beam.internal.logical.RowAggregate;
import io.streambox.beam.internal.logical.RowOperator;
import io.streambox.beam.internal.logical.SdkFunction;
import io.streambox.beam.internal.proto.Expression;
import io.streambox.beam.internal.rows.Expressions;
import io.streambox.beam.internal.rows.Leaf;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.schemas.Schema;
import org.jspecify.annotations.Nullable;

/**
 * The rows that stand in the engine for a Python PCollection, and the operators on them.
 *
 * <p>They are usually on an edge of their own. The schema that Python declares is only a guess,
 * which often has fields of type Any, while this edge has the types that the values really have.
 *
 * @param notNone the nullable fields in which a filter has left no None
 * @param toObjects makes the objects that Python's transform would have made. It is null if those
 *     are what the edge's coder decodes to.
 */
public record PythonRows(Edge edge, Set<String> notNone, @Nullable SdkFunction toObjects) {
  private static final String IN_ENGINE = "in the engine";

  /** An operator, and what its output stands for. */
  public record Applied(RowOperator operator, PythonRows output) {}

  /** Returns the rows of an edge that Python would have to decode. */
  public static PythonRows of(Edge edge) {
    return new PythonRows(edge, Set.of(), /* toObjects= */ null);
  }

  /** Returns the same rows, once they have been given the windows of {@code windowed}. */
  public PythonRows inWindowsOf(Edge windowed) {
    return new PythonRows(windowed.derive(IN_ENGINE, edge.type()), notNone, toObjects);
  }

  /**
   * Translates a transform of these rows.
   *
   * @param isReadByPython whether Python might see the objects of the transform's output
   * @throws NotNativeException if the engine might not give Python's results
   */
  public Applied apply(PythonRowTransform transform, boolean isReadByPython) {
    JsonNode description = transform.description();
    Scope scope = new Scope(Objects.requireNonNull(edge.schema()), notNone);
    return switch (description.path("kind").asText()) {
      case "filter" -> filter(transform, scope, isReadByPython);
      case "select" -> select(transform, scope, isReadByPython);
      case "aggregate" -> aggregate(transform, scope);
      default -> throw new NotNativeException(description.path("reason").asText());
    };
  }

  private Applied filter(PythonRowTransform transform, Scope scope, boolean isReadByPython) {
    JsonNode keep = transform.description().get("condition");
    Expression condition = scope.truth(keep);
    ExpressionLimits.check(condition);
    Edge declared = transform.output();
    boolean keepsCoder = toObjects == null && edge.type().encodesLike(declared.type());
    Edge output =
        keepsCoder || (!isReadByPython && fits(scope.schema(), declared))
            ? declared
            : declared.derive(IN_ENGINE, edge.type());
    return new Applied(
        calc(transform.name(), condition, Expressions.columns(edge.fields()), output),
        new PythonRows(output, scope.assuming(keep, true).notNone(), toObjects));
  }

  private Applied select(PythonRowTransform transform, Scope scope, boolean isReadByPython) {
    Schema.Builder fields = Schema.builder();
    List<Expression> projections = new ArrayList<>();
    Set<String> stillNotNone = new HashSet<>();
    for (JsonNode field : transform.description().get("fields")) {
      String name = field.get("name").asText();
      String copied = Scope.fieldReadBy(field.get("value"));
      if (copied == null) {
        Value value = scope.value(field.get("value"));
        ExpressionLimits.check(value.expression());
        fields.addField(name, Value.fieldTypeOf(value.expression()));
        projections.add(value.expression());
      } else {
        fields.addField(name, scope.field(copied).getType());
        projections.addAll(Expressions.columns(scope.leavesOf(copied)));
        if (notNone.contains(copied)) {
          stillNotNone.add(name);
        }
      }
    }
    Schema schema = fields.build();
    Edge declared = transform.output();
    Edge output = !isReadByPython && fits(schema, declared) ? declared : derive(declared, schema);
    return new Applied(
        calc(transform.name(), /* condition= */ null, projections, output),
        new PythonRows(output, stillNotNone, transform.toObjects()));
  }

  private RowOperator calc(
      String name, @Nullable Expression condition, List<Expression> values, Edge output) {
    List<Expression> projections = new ArrayList<>();
    for (Leaf leaf : output.fields()) {
      projections.add(
          Expressions.cast(values.get(leaf.index()), leaf.packedType(), leaf.type().getNullable()));
    }
    return new RowOperator.Calc(name, condition, projections, edge, output);
  }

  private Applied aggregate(PythonRowTransform transform, Scope scope) {
    if (!edge.firesOnce()) {
      throw new NotNativeException("its windows may have several panes, or empty ones");
    }
    Schema.Builder fields = Schema.builder();
    List<Leaf> key = new ArrayList<>();
    for (JsonNode described : transform.description().get("keys")) {
      Schema.Field field = scope.field(described.get("field").asText());
      checkKey(field, described.get("declared"));
      fields.addField("key" + key.size(), field.getType());
      key.addAll(scope.leavesOf(field.getName()));
    }
    List<Expression> results = new ArrayList<>(RowAggregate.keyColumns(key));
    RowAggregate.Calls calls = new RowAggregate.Calls(key);
    for (JsonNode aggregate : transform.description().get("aggregates")) {
      Value argument = scope.value(aggregate.get("argument"));
      for (Expression column :
          Aggregates.add(aggregate.get("function").asText(), argument, calls)) {
        fields.addField("result" + results.size(), Value.fieldTypeOf(column));
        results.add(column);
      }
    }
    if (calls.toList().size() > RowAggregate.MAX_CALLS) {
      throw new NotNativeException("it has too many aggregates");
    }
    Edge output = derive(transform.output(), fields.build());
    return new Applied(
        new RowAggregate(
            transform.name(),
            key,
            calls.toList(),
            results,
            RowAggregate.Emission.EACH_KEY,
            edge,
            output),
        new PythonRows(output, Set.of(), transform.toObjects()));
  }

  /**
   * Python's grouping encodes a key as the type that is declared for it, which could change a key
   * of another type. It also takes 0.0 and -0.0 as one key within a bundle, and as two after that.
   *
   * @param declared the key's type in Python, or a JSON null if that is Any
   */
  private static void checkKey(Schema.Field key, JsonNode declared) {
    switch (key.getType().getTypeName()) {
      case BOOLEAN, INT16, INT32, INT64, STRING, BYTES -> {}
      default ->
          throw new NotNativeException(
              "its key " + key.getName() + " is not a bool, an int, a str or bytes");
    }
    boolean isKept =
        declared.isNull()
            || (declared.get("type").asText().equals(key.getType().getTypeName().name())
                && (declared.get("nullable").asBoolean() || !key.getType().getNullable()));
    if (!isKept) {
      throw new NotNativeException("its key " + key.getName() + " is declared as another type");
    }
  }

  /** Returns whether rows of this schema pass unchanged through the edge's coder. */
  private static boolean fits(Schema schema, Edge edge) {
    Schema declared = edge.schema();
    return declared != null
        && declared.getFieldNames().equals(schema.getFieldNames())
        && IntStream.range(0, schema.getFieldCount())
            .allMatch(i -> fits(schema.getField(i).getType(), declared.getField(i).getType()));
  }

  private static boolean fits(Schema.FieldType type, Schema.FieldType declared) {
    return declared.equals(type)
        || (type.getTypeName().isPrimitiveType() && declared.equals(type.withNullable(true)));
  }

  private static Edge derive(Edge declared, Schema schema) {
    // Python finds the class of a schema's rows by this id.
    schema.setUUID(UUID.nameUUIDFromBytes(schema.toString().getBytes(UTF_8)));
    return declared.derive(IN_ENGINE, ElementType.ofJava(RowCoder.of(schema)));
  }
}
