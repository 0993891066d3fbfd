package io.streambox.beam.internal.rows;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.jspecify.annotations.Nullable;

/** Computes percentiles and distinct counts of each key's rows in each window. */
public final class SummarizeRows extends RowOperation {
  /**
   * One output field: a percentile of {@code field}, from 0 to 100, or a count of its distinct
   * values if {@code percentile} is null.
   */
  public record Measure(Leaf field, @Nullable Double percentile, String name)
      implements Serializable {
    public Measure {
      field.require(
          percentile == null || !field.isStringOrBytes(), "a number or a time to have percentiles");
    }

    Schema.Field result() {
      return percentile == null
          ? Schema.Field.of(name, Schema.FieldType.INT64)
          : Schema.Field.nullable(name, field.type());
    }

    @Nullable Object of(Iterable<Row> rows) {
      List<Object> values = new ArrayList<>();
      rows.forEach(row -> Optional.ofNullable(field.valueIn(row)).ifPresent(values::add));
      if (percentile == null) {
        Set<Object> distinct = new TreeSet<>(Fields::compare);
        distinct.addAll(values);
        return (long) distinct.size();
      }
      values.sort(Fields::compare);
      // The rank is rounded up, so it is computed exactly, from whole millionths of a percent. In
      // doubles, 99.9% of 41,000 is a little over 40,959, which would give the next rank.
      long millionthsOfPercent = Math.round(percentile * 1e6);
      int rank = (int) -Math.floorDiv(-millionthsOfPercent * values.size(), 100_000_000L);
      return values.isEmpty() ? null : values.get(Math.min(Math.max(rank, 1), values.size()) - 1);
    }
  }

  public final KeyFields key;
  public final List<Measure> measures;
  private final Schema output;

  public SummarizeRows(KeyFields key, List<Measure> measures) {
    this.key = key;
    this.measures = measures;
    this.output =
        Fields.schemaOf(
            Stream.concat(key.schema().getFields().stream(), measures.stream().map(Measure::result))
                .toList());
  }

  @Override
  PCollection<Row> inPlainBeam(PCollection<Row> rows) {
    return key.keyEach("Key", rows)
        .apply(GroupByKey.create())
        .apply("Measure", MapElements.into(TypeDescriptors.rows()).via(this::summarize))
        .setRowSchema(output);
  }

  private Row summarize(KV<Row, Iterable<Row>> group) {
    List<@Nullable Object> values = new ArrayList<>(group.getKey().getValues());
    measures.forEach(measure -> values.add(measure.of(group.getValue())));
    return Row.withSchema(output).attachValues(values);
  }
}
