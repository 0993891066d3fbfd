package io.streambox.beam.transforms;

import io.streambox.beam.internal.rows.KeyFields;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.LookUpRows;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.jspecify.annotations.Nullable;

/**
 * Matches each row with a row of a small table, and adds the table row's other fields: {@code
 * events.apply(LookUp.in(schema, ads).on("ad_id", "id"))}. A row that matches nothing is dropped.
 *
 * <p>The table may have up to 100,000 rows. Their keys must all be different, and must not be null.
 */
public final class LookUp extends PTransform<PCollection<Row>, PCollection<Row>> {
  private final Schema schema;
  private final transient List<Row> table;
  private final List<String> fields;
  private final List<String> tableFields;
  private final boolean keepsUnmatched;

  private LookUp(
      Schema schema,
      List<Row> table,
      List<String> fields,
      List<String> tableFields,
      boolean keepsUnmatched) {
    this.schema = schema;
    this.table = table;
    this.fields = fields;
    this.tableFields = tableFields;
    this.keepsUnmatched = keepsUnmatched;
  }

  /** Looks rows up in {@code table}, whose rows must have this schema. */
  public static LookUp in(Schema schema, Collection<Row> table) {
    for (Row row : table) {
      if (!row.getSchema().typesEqual(schema)) {
        throw new IllegalArgumentException("A row of the table is not of its schema: " + row);
      }
    }
    return new LookUp(schema, List.copyOf(table), List.of(), List.of(), false);
  }

  /** Adds a field to the key. The field has the same name in the input and in the table. */
  public LookUp on(String field) {
    return on(field, field);
  }

  /** Adds a field to the key, given its name in the input and its name in the table. */
  public LookUp on(String field, String tableField) {
    return new LookUp(
        schema,
        table,
        Lists.plus(fields, field),
        Lists.plus(tableFields, tableField),
        keepsUnmatched);
  }

  /** Keeps a row that matches nothing, with nulls for the table's fields. */
  public LookUp keepingUnmatched() {
    return new LookUp(schema, table, fields, tableFields, true);
  }

  @Override
  public PCollection<Row> expand(PCollection<Row> rows) {
    KeyFields key = KeyFields.named(fields, rows.getSchema());
    List<Leaf> tableKey = tableFields.stream().map(name -> Leaf.named(name, schema)).toList();
    Schema added =
        schema.getFields().stream()
            .filter(field -> !tableFields.contains(field.getName()))
            .map(field -> keepsUnmatched ? field.withNullable(true) : field)
            .collect(Schema.toSchema());
    LookUpRows lookUp = new LookUpRows(key, added, keepsUnmatched);
    for (Row row : table) {
      List<Object> keyValues = tableKey.stream().map(leaf -> keyIn(row, leaf)).toList();
      List<@Nullable Object> values = new ArrayList<>();
      added.getFieldNames().forEach(name -> values.add(row.getValue(schema.indexOf(name))));
      if (!lookUp.put(keyValues, values)) {
        throw new IllegalArgumentException("The table has two rows with the key " + keyValues);
      }
    }
    return rows.apply("Match", lookUp);
  }

  private static Object keyIn(Row row, Leaf leaf) {
    Object value = leaf.valueIn(row);
    if (value == null) {
      throw new IllegalArgumentException("The table has a null in its key '" + leaf.name() + "'");
    }
    return value;
  }
}
