package io.streambox.tests.recovery;

import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;

/**
 * Collects the outputs of the one {@link StoredJob} that is running in this JVM. Each output
 * becomes a line with its query's name, value, timestamp, window and pane.
 */
final class Results {
  private static final Queue<String> LINES = new ConcurrentLinkedQueue<>();

  private Results() {}

  static void collect(String query, PCollection<?> outputs) {
    outputs.apply("Collect " + query, ParDo.of(new CollectFn(query)));
  }

  /** Returns the lines collected since the last call, sorted. The job must have ended. */
  static List<String> take() {
    List<String> lines = new ArrayList<>(LINES);
    LINES.clear();
    lines.sort(null);
    return lines;
  }

  /** Sorts the elements of iterables, because Beam leaves their order to the runner. */
  static String text(Object value) {
    if (value instanceof KV<?, ?> pair) {
      return text(pair.getKey()) + "=" + text(pair.getValue());
    } else if (value instanceof Row row) {
      return row.getValues().stream().map(Results::text).toList().toString();
    } else if (value instanceof Iterable<?> values) {
      return StreamSupport.stream(values.spliterator(), false)
          .map(Results::text)
          .sorted()
          .toList()
          .toString();
    }
    return String.valueOf(value);
  }

  private static final class CollectFn extends DoFn<Object, Void> {
    private final String query;

    CollectFn(String query) {
      this.query = query;
    }

    @ProcessElement
    public void process(ProcessContext context, BoundedWindow window) {
      String bounds =
          window instanceof IntervalWindow interval
              ? interval.start().getMillis() + ".." + interval.end().getMillis()
              : "global";
      LINES.add(
          "%s %s at %d in %s %s %d"
              .formatted(
                  query,
                  text(context.element()),
                  context.timestamp().getMillis(),
                  bounds,
                  context.pane().getTiming(),
                  context.pane().getIndex()));
    }
  }
}
