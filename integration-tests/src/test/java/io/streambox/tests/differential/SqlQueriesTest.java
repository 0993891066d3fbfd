package io.streambox.tests.differential;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import io.streambox.tests.support.Runs;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Random SQL queries run in the engine, and give the DirectRunner's values, timestamps, windows and
 * panes. Odd seeds read a stream. Set {@code streambox.seeds} for more queries, or {@code
 * streambox.seed} to replay one.
 */
@RunWith(Parameterized.class)
public class SqlQueriesTest {
  private static final int ROWS = 40;
  private static final int ROWS_BETWEEN_WATERMARKS = 8;
  private static final int MILLIS_BETWEEN_ROWS = 200;

  /** Matches a line of EXPLAIN for a step of Beam's own expansion of the query. */
  private static final Pattern JAVA_STEP =
      Pattern.compile(" *compiled +Query/[A-Za-z]+\\d+/(?!Default).*");

  @Rule public final Timeout timeout = Timeout.seconds(300);
  @Parameterized.Parameter public int seed;

  @Parameterized.Parameters(name = "seed {0}")
  public static List<Integer> seeds() {
    return Seeds.chosen(4);
  }

  @Test
  public void agreesWithTheDirectRunner() {
    Random random = new Random(seed * 0x9e3779b97f4a7c15L);
    boolean isBounded = seed % 2 == 0;
    List<TimestampedValue<Row>> rows = drawRows(random);
    NotPlannedException.retrying(() -> compare(RandomSql.draw(random, isBounded), rows, isBounded));
  }

  private static void compare(RandomSql sql, List<TimestampedValue<Row>> rows, boolean isBounded) {
    Function<Pipeline, PCollection<Row>> query =
        pipeline -> apply(sql, isBounded ? batch(rows, pipeline) : stream(rows, pipeline));
    // The DirectRunner treats a batch as a stream, and drops every row whose time moves back as
    // late.
    // Beam's own steps, run as a batch in a harness, give the query's result.
    List<String> expected =
        sql.movesTimeBack()
            ? Runs.onStreamBox(query, Runs.FN_API).outputs().described()
            : Runs.onDirectRunner(query).described();
    Runs.Run<Row> run = Runs.onStreamBox(query);
    assertEquals(sql.text(), expected, run.outputs().described());
    String context = sql.text() + "\n" + run.plan();
    assertFalse(context, run.plan().lines().anyMatch(JAVA_STEP.asMatchPredicate()));
    run.assertPlanHasStep("native", "Query/Calc1", "");
  }

  /** Draws rows that are a little out of order, and whose field {@code ts} is their timestamp. */
  private static List<TimestampedValue<Row>> drawRows(Random random) {
    RandomTable table = RandomTable.draw(random, ROWS);
    Schema schema =
        Schema.builder().addFields(table.schema().getFields()).addDateTimeField("ts").build();
    List<TimestampedValue<Row>> rows = new ArrayList<>();
    for (Row row : table.rows()) {
      Instant time = earliestTimeOf(rows.size()).plus(Duration.millis(random.nextInt(1000)));
      rows.add(
          TimestampedValue.of(
              Row.withSchema(schema).addValues(row.getValues()).addValue(time).build(), time));
    }
    return rows;
  }

  private static Instant earliestTimeOf(int row) {
    return Instant.ofEpochMilli((long) row * MILLIS_BETWEEN_ROWS);
  }

  private static PCollection<Row> batch(List<TimestampedValue<Row>> rows, Pipeline pipeline) {
    return pipeline.apply(
        Create.timestamped(rows).withCoder(RowCoder.of(rows.get(0).getValue().getSchema())));
  }

  private static PCollection<Row> stream(List<TimestampedValue<Row>> rows, Pipeline pipeline) {
    TestStream.Builder<Row> stream = TestStream.create(rows.get(0).getValue().getSchema());
    for (int i = 0; i < rows.size(); i++) {
      if (i % ROWS_BETWEEN_WATERMARKS == 0) {
        stream = stream.advanceWatermarkTo(earliestTimeOf(i));
      }
      stream = stream.addElements(rows.get(i));
    }
    return pipeline.apply(stream.advanceWatermarkToInfinity());
  }

  private static PCollection<Row> apply(RandomSql sql, PCollection<Row> rows) {
    if (sql.needsWindows()) {
      rows = rows.apply(Window.into(FixedWindows.of(Duration.standardSeconds(3))));
    }
    PCollectionTuple tables =
        PCollectionTuple.of("l", rows.apply("L", Filter.by(row -> JavaCalc.idOf(row) % 3 != 0)))
            .and("r", rows.apply("R", Filter.by(row -> JavaCalc.idOf(row) % 2 == 0)));
    return NotPlannedException.unless(
        () -> tables.apply("Query", SqlTransform.query(sql.text())), sql.text());
  }
}
