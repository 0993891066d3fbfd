package io.streambox.beam.internal.rows;

import io.streambox.beam.internal.codec.PackedFields;
import io.streambox.beam.internal.proto.RowSchema;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.values.Row;
import org.jspecify.annotations.Nullable;

/**
 * A field of a packed row. The fields of a nested row that cannot be null are leaves themselves.
 *
 * @param index among all the leaves of its schema
 * @param name its path, with dots
 */
public record Leaf(int index, String name, List<Integer> path, Schema.Field field)
    implements Serializable {
  public static List<Leaf> allOf(Schema schema) {
    List<Leaf> leaves = new ArrayList<>();
    addAll(schema, "", List.of(), leaves);
    return leaves;
  }

  private static void addAll(Schema schema, String prefix, List<Integer> path, List<Leaf> leaves) {
    for (int id = 0; id < schema.getFieldCount(); id++) {
      Schema.Field field = schema.getField(id);
      List<Integer> longer = Stream.concat(path.stream(), Stream.of(id)).toList();
      if (PackedFields.isInlined(field.getType())) {
        Schema nested = Objects.requireNonNull(field.getType().getRowSchema());
        addAll(nested, prefix + field.getName() + ".", longer, leaves);
      } else {
        leaves.add(new Leaf(leaves.size(), prefix + field.getName(), longer, field));
      }
    }
  }

  /** Throws IllegalArgumentException unless there is such a field, and of a primitive type. */
  public static Leaf named(String name, Schema schema) {
    List<Leaf> leaves = allOf(schema);
    Leaf leaf =
        leaves.stream()
            .filter(any -> any.name.equals(name))
            .findFirst()
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        "There is no field '%s'. The fields are %s"
                            .formatted(name, leaves.stream().map(Leaf::name).toList())));
    leaf.require(
        leaf.packedType() != RowSchema.Type.OPAQUE, "a number, boolean, time, string or bytes");
    return leaf;
  }

  /** Without their names, so that rows of the same types have equal descriptions. */
  public static RowSchema describe(List<Leaf> leaves) {
    RowSchema.Builder schema = RowSchema.newBuilder();
    leaves.forEach(
        leaf ->
            schema
                .addFieldsBuilder()
                .setType(leaf.packedType())
                .setNullable(leaf.type().getNullable()));
    return schema.build();
  }

  public void require(boolean isSuitable, String wanted) {
    if (!isSuitable) {
      throw new IllegalArgumentException(
          "The field '%s' is of type %s, but must be %s"
              .formatted(name, type().getTypeName(), wanted));
    }
  }

  public Schema.FieldType type() {
    return field.getType();
  }

  public RowSchema.Type packedType() {
    return PackedFields.typeOf(type());
  }

  public boolean isReal() {
    return packedType() == RowSchema.Type.FLOAT || packedType() == RowSchema.Type.DOUBLE;
  }

  public boolean isText() {
    return packedType() == RowSchema.Type.STRING || packedType() == RowSchema.Type.BYTES;
  }

  public @Nullable Object valueIn(Row row) {
    for (int depth = 0; depth < path.size() - 1; depth++) {
      row = Objects.requireNonNull(row.getRow(path.get(depth)));
    }
    return row.getValue(path.get(path.size() - 1));
  }
}
