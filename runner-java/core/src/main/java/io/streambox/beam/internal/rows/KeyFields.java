package io.streambox.beam.internal.rows;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.jspecify.annotations.Nullable;

/**
 * The fields by which rows are matched or grouped, and the schema of a row that has only those
 * fields.
 */
public record KeyFields(List<Leaf> leaves, Schema schema) implements Serializable {
  public static KeyFields named(List<String> names, Schema rows) {
    if (names.isEmpty()) {
      throw new IllegalArgumentException("No key fields were named");
    }
    List<Leaf> leaves = names.stream().map(name -> Leaf.named(name, rows)).toList();
    // Floats and doubles are refused, as Beam cannot group by them either.
    leaves.forEach(leaf -> leaf.require(!leaf.isFloatingPoint(), "exact to be a key"));
    return new KeyFields(leaves, Fields.schemaOf(leaves.stream().map(Leaf::field).toList()));
  }

  Row keyOf(Row row) {
    List<@Nullable Object> values = new ArrayList<>(leaves.size());
    leaves.forEach(leaf -> values.add(leaf.valueIn(row)));
    return Row.withSchema(schema).attachValues(values);
  }

  /** Pairs each row with its key, in a transform named {@code step}. */
  PCollection<KV<Row, Row>> keyEach(String step, PCollection<Row> rows) {
    return rows.apply(step, WithKeys.of(this::keyOf).withKeyType(TypeDescriptors.rows()))
        .setCoder(KvCoder.of(RowCoder.of(schema), rows.getCoder()));
  }
}
