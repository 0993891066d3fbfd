package io.streambox.beam.transforms;

import io.streambox.beam.internal.rows.KeyFields;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.SummarizeRows;
import java.io.Serializable;
import java.util.List;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.jspecify.annotations.Nullable;

/**
 * Exact percentiles and distinct counts for each key and window: {@code
 * Summarize.byFieldNames("host").percentile("millis", 99, "p99").countDistinct("user", "users")}.
 *
 * <p>A result has the key's fields, and then a field for each percentile or count. Null values are
 * ignored.
 */
public final class Summarize extends PTransform<PCollection<Row>, PCollection<Row>> {
  /**
   * One output field, called {@code name}. It is a percentile of {@code field}, or the number of
   * its distinct values if {@code percentile} is null.
   */
  private record Request(String field, @Nullable Double percentile, String name)
      implements Serializable {}

  private final List<String> keyFields;
  private final List<Request> requests;

  private Summarize(List<String> keyFields, List<Request> requests) {
    this.keyFields = keyFields;
    this.requests = requests;
  }

  /** Names the fields of the key. */
  public static Summarize byFieldNames(String... keyFields) {
    return new Summarize(List.of(keyFields), List.of());
  }

  /**
   * Adds a percentile: the smallest of the field's values that at least {@code percentile} percent
   * of the values do not exceed. It is null if the field has no values. NaN counts as the largest
   * value.
   */
  public Summarize percentile(String field, double percentile, String outputField) {
    if (!(percentile >= 0 && percentile <= 100)) {
      throw new IllegalArgumentException("A percentile is from 0 to 100, not " + percentile);
    }
    return new Summarize(
        keyFields, Lists.plus(requests, new Request(field, percentile, outputField)));
  }

  /**
   * Adds the 50th percentile. Of an even number of values, that is the lower of the two in the
   * middle.
   */
  public Summarize median(String field, String outputField) {
    return percentile(field, 50, outputField);
  }

  /** Adds the number of distinct values of the field. */
  public Summarize countDistinct(String field, String outputField) {
    return new Summarize(keyFields, Lists.plus(requests, new Request(field, null, outputField)));
  }

  @Override
  public PCollection<Row> expand(PCollection<Row> rows) {
    if (requests.isEmpty()) {
      throw new IllegalArgumentException(
          "Summarize needs a percentile or a count of distinct values");
    }
    Schema schema = rows.getSchema();
    List<SummarizeRows.Measure> measures =
        requests.stream()
            .map(
                asked ->
                    new SummarizeRows.Measure(
                        Leaf.named(asked.field, schema), asked.percentile, asked.name))
            .toList();
    return rows.apply("Groups", new SummarizeRows(KeyFields.named(keyFields, schema), measures));
  }
}
