package io.streambox.beam.transforms;

import io.streambox.beam.internal.rows.JoinRows;
import io.streambox.beam.internal.rows.KeyFields;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PValue;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TupleTag;
import org.joda.time.Duration;

/**
 * Pairs rows that have equal keys and are near each other in event time: {@code
 * quotes.apply(TemporalJoin.with(trades, Duration.standardSeconds(1)).on("symbol"))}.
 *
 * <p>A pair has the fields {@code lhs} and {@code rhs} and the later of the two timestamps, and is
 * emitted as soon as both rows have arrived. A row is kept until the watermark is more than the
 * join's distance past it, so a late row may miss some of its matches. Null keys match each other.
 * Both inputs must be in the global window.
 */
public final class TemporalJoin extends PTransform<PCollection<Row>, PCollection<Row>> {
  private final transient PCollection<Row> right;
  private final Duration distance;
  private final List<String> leftFields;
  private final List<String> rightFields;

  private TemporalJoin(
      PCollection<Row> right,
      Duration distance,
      List<String> leftFields,
      List<String> rightFields) {
    this.right = right;
    this.distance = distance;
    this.leftFields = leftFields;
    this.rightFields = rightFields;
  }

  /**
   * Joins the input with {@code right}. Rows match if their timestamps are at most {@code distance}
   * apart.
   */
  public static TemporalJoin with(PCollection<Row> right, Duration distance) {
    if (distance.getMillis() < 0) {
      throw new IllegalArgumentException("A join's distance cannot be negative: " + distance);
    }
    return new TemporalJoin(Objects.requireNonNull(right, "right"), distance, List.of(), List.of());
  }

  /** Adds a field to the key. The field has the same name on both sides. */
  public TemporalJoin on(String field) {
    return on(field, field);
  }

  /** Adds a field to the key, given its name on each side. */
  public TemporalJoin on(String leftField, String rightField) {
    return new TemporalJoin(
        right, distance, Lists.plus(leftFields, leftField), Lists.plus(rightFields, rightField));
  }

  @Override
  public Map<TupleTag<?>, PValue> getAdditionalInputs() {
    return Map.of(new TupleTag<>(JoinRows.RIGHT), right);
  }

  @Override
  public PCollection<Row> expand(PCollection<Row> left) {
    return left.apply(
        "Pairs",
        new JoinRows(
            KeyFields.named(leftFields, left.getSchema()),
            KeyFields.named(rightFields, right.getSchema()),
            distance.getMillis(),
            right));
  }
}
