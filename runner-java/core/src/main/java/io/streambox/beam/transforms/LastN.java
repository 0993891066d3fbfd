package io.streambox.beam.transforms;

import io.streambox.beam.internal.rows.KeyFields;
import io.streambox.beam.internal.rows.LastRows;
import java.util.List;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;

/**
 * A window of each key's last few rows: {@code ticks.apply(LastN.of(100).byFieldNames("symbol"))}.
 *
 * <p>Rows enter the window in order of event time, once the watermark has passed them. Each row
 * that enters gives an output with its timestamp and two fields: {@code key}, and {@code rows},
 * which is the window with the oldest row first. A row that is older than one that has already
 * entered is late, and is dropped. This sliding window of rows is not a Beam window, and the input
 * must be in Beam's global window.
 */
public final class LastN extends PTransform<PCollection<Row>, PCollection<Row>> {
  private final int count;
  private final int every;
  private final List<String> keyFields;

  private LastN(int count, int every, List<String> keyFields) {
    if (count < 1 || every < 1) {
      throw new IllegalArgumentException(
          "A number of rows must be positive, not " + Math.min(count, every));
    }
    this.count = count;
    this.every = every;
    this.keyFields = keyFields;
  }

  /** Keeps the last {@code count} rows. A window has fewer rows until its key has had that many. */
  public static LastN of(int count) {
    return new LastN(count, 1, List.of());
  }

  /** Names the fields of the key. */
  public LastN byFieldNames(String... names) {
    return new LastN(count, every, List.of(names));
  }

  /** Emits the window only after every {@code rows} rows that enter it, and not after each row. */
  public LastN every(int rows) {
    return new LastN(count, rows, keyFields);
  }

  @Override
  public PCollection<Row> expand(PCollection<Row> rows) {
    return rows.apply(
        "Windows", new LastRows(KeyFields.named(keyFields, rows.getSchema()), count, every));
  }
}
