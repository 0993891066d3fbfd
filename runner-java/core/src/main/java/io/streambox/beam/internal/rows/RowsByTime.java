package io.streambox.beam.internal.rows;

import java.util.ArrayList;
import java.util.List;
import org.apache.beam.sdk.coders.ListCoder;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.state.OrderedListState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Duration;
import org.joda.time.Instant;

/**
 * Keeps rows in an OrderedListState, with one entry that lists all the rows of a timestamp. If a
 * timestamp had several entries, the Flink runner would keep only the last.
 */
final class RowsByTime {
  private RowsByTime() {}

  static StateSpec<OrderedListState<List<Row>>> spec(Schema schema) {
    return StateSpecs.orderedList(ListCoder.of(RowCoder.of(schema)));
  }

  static void add(OrderedListState<List<Row>> state, Instant time, Row row) {
    List<Row> rows = take(state, time);
    rows.add(row);
    state.add(TimestampedValue.of(rows, time));
  }

  /** Removes and returns the rows that have this timestamp. */
  static List<Row> take(OrderedListState<List<Row>> state, Instant time) {
    Instant next = time.plus(Duration.millis(1));
    List<Row> rows = new ArrayList<>();
    state.readRange(time, next).forEach(entry -> rows.addAll(entry.getValue()));
    if (!rows.isEmpty()) {
      state.clearRange(time, next);
    }
    return rows;
  }
}
