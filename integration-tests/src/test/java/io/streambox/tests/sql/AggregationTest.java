package io.streambox.tests.sql;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.google.common.base.Throwables;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.Schema.FieldType;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.apache.beam.sdk.schemas.logicaltypes.SqlTypes;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.Min;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.Never;
import org.apache.beam.sdk.transforms.windowing.Repeatedly;
import org.apache.beam.sdk.transforms.windowing.TimestampCombiner;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.PCollectionViews;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TimestampedValue;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Test;

/**
 * Compares SQL's GROUP BY, ORDER BY and UNION, and the schema transform Group, with the
 * DirectRunner: their values, timestamps, windows and panes. Set {@code streambox.rowSeeds} for
 * more inputs.
 */
public class AggregationTest {
  private static final Schema SCHEMA =
      Schema.builder()
          .addInt32Field("id")
          .addDateTimeField("ts")
          .addNullableField("k", FieldType.STRING)
          .addNullableField("i8", FieldType.BYTE)
          .addNullableField("i16", FieldType.INT16)
          .addNullableField("i32", FieldType.INT32)
          .addNullableField("i64", FieldType.INT64)
          .addNullableField("f32", FieldType.FLOAT)
          .addNullableField("f64", FieldType.DOUBLE)
          // Sums of the numbers above do not depend on their order. These three have any value.
          .addNullableField("wide", FieldType.INT64)
          .addNullableField("finite", FieldType.DOUBLE)
          .addNullableField("odd", FieldType.FLOAT)
          .addNullableField("s", FieldType.STRING)
          .addNullableField("b", FieldType.BOOLEAN)
          .addNullableField("d", FieldType.logicalType(SqlTypes.DATE))
          .addNullableField("t", FieldType.logicalType(SqlTypes.TIME))
          .addNullableField("money", FieldType.DECIMAL)
          .build();

  private static final String SUMMED = "i8 i16 i32 i64 f32 f64";
  private static final String SEVERAL = "COUNT(*), SUM(i32), AVG(finite), MAX(s)";
  private static final int ROWS = 40;

  private static List<Row> randomRows(int seed) {
    Random random = new Random(seed);
    List<Row> rows = new ArrayList<>();
    for (int id = 0; id < ROWS; id++) {
      Stream<Object> nullable =
          Stream.<Object>of(
                  pick(random, "", "a", "a key of over eight bytes"),
                  (byte) random.nextInt(),
                  (short) random.nextInt(),
                  pick(random, random.nextInt(), Integer.MIN_VALUE, 0),
                  random.nextLong() >> 8,
                  pick(random, random.nextInt(64) / 4f, -0f),
                  pick(random, random.nextInt() / 8.0, -0.0),
                  pick(random, random.nextLong(), Long.MAX_VALUE, Long.MIN_VALUE),
                  random.nextGaussian() * pick(random, 1.0, 1e-320, 1e20, 1e300),
                  pick(random, random.nextFloat(), Float.NaN, Float.NEGATIVE_INFINITY, 0f, -0f),
                  pick(random, "", "é", "\uFFFD", "\uD83D\uDE00", "x".repeat(random.nextInt(200))),
                  random.nextBoolean(),
                  LocalDate.ofEpochDay(random.nextInt(3) * 9000 - 9000),
                  LocalTime.ofSecondOfDay(random.nextInt(86_400)),
                  BigDecimal.valueOf(random.nextInt(3), 1))
              .map(value -> random.nextInt(4) == 0 ? null : value);
      // Some times are before 1970, where Beam's windows follow other arithmetic.
      Instant time = Instant.ofEpochMilli(id * 250L + random.nextInt(200) - (seed % 2) * 3000L);
      rows.add(
          Row.withSchema(SCHEMA)
              .addValues(Stream.concat(Stream.of(id, time), nullable).toArray())
              .build());
    }
    return rows;
  }

  @SafeVarargs
  private static <T> T pick(Random random, T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  private static IntStream seeds() {
    return IntStream.rangeClosed(1, Integer.getInteger("streambox.rowSeeds", 1));
  }

  private static TimestampedValue<Row> stamped(Row row) {
    return TimestampedValue.of(row, row.getDateTime("ts").toInstant());
  }

  private static Function<Pipeline, PCollection<Row>> batch(List<Row> rows) {
    return pipeline ->
        pipeline.apply(
            Create.timestamped(rows.stream().map(AggregationTest::stamped).toList())
                .withCoder(SchemaCoder.of(SCHEMA)));
  }

  /** Gives one row at a time, with the watermark just behind it, and then the first row again. */
  private static Function<Pipeline, PCollection<Row>> stream(List<Row> rows) {
    TestStream.Builder<Row> stream = TestStream.create(SchemaCoder.of(SCHEMA));
    for (Row row : rows) {
      stream = stream.advanceWatermarkTo(stamped(row).getTimestamp()).addElements(stamped(row));
    }
    TestStream<Row> whole = stream.addElements(stamped(rows.get(0))).advanceWatermarkToInfinity();
    return pipeline -> pipeline.apply(whole);
  }

  private static String each(String function, String fields) {
    return Arrays.stream(fields.split(" "))
        .map(field -> function + "(" + field + ")")
        .collect(Collectors.joining(", "));
  }

  /** A transform to compare, and the native step that it must have, or "" to have none checked. */
  private record Query(String text, String step, UnaryOperator<PCollection<Row>> transform) {
    Query after(Window<Row> windows) {
      return new Query(text, step, rows -> transform.apply(rows.apply(text + " windows", windows)));
    }
  }

  private static Query sql(String step, String text) {
    String query = text.replace(" FROM t", " FROM PCOLLECTION");
    String name = "Query " + Integer.toHexString(text.hashCode());
    return new Query(
        name + " " + text,
        step.isEmpty() ? "" : name + "/" + step,
        rows -> rows.apply(name, SqlTransform.query(query)));
  }

  private static Query aggregate(String text) {
    return sql("Aggregate1", text);
  }

  private static Function<Pipeline, PCollection<Row>> all(
      Function<Pipeline, PCollection<Row>> source,
      List<Query> queries,
      List<Outputs<Row>> outputs) {
    return pipeline -> {
      PCollection<Row> rows = source.apply(pipeline);
      queries.forEach(query -> outputs.add(Outputs.of(query.transform().apply(rows))));
      return rows;
    };
  }

  /** Runs all the queries in one pipeline, on both runners. */
  private static Runs.Run<Row> compare(
      Function<Pipeline, PCollection<Row>> source, Query... queries) {
    List<Outputs<Row>> expected = new ArrayList<>();
    List<Outputs<Row>> actual = new ArrayList<>();
    Runs.onDirectRunner(all(source, List.of(queries), expected));
    Runs.Run<Row> run = Runs.onStreamBox(all(source, List.of(queries), actual));
    for (int i = 0; i < queries.length; i++) {
      assertEquals(queries[i].text(), expected.get(i).described(), actual.get(i).described());
      if (!queries[i].step().isEmpty()) {
        run.assertPlanHasStep("native", queries[i].step() + " ", "");
      }
    }
    return run;
  }

  @Test
  public void everyFunctionTakesEveryType() {
    String ordered = SUMMED + " wide finite odd s b d t ts";
    seeds()
        .forEach(
            seed ->
                compare(
                    batch(randomRows(seed)),
                    aggregate(
                        "SELECT k, b, %s, %s, %s, %s FROM t GROUP BY k, b"
                            .formatted(
                                each("SUM", SUMMED),
                                each("`$SUM0`", SUMMED),
                                each("AVG", SUMMED + " wide finite id"),
                                each("COUNT", "* id i8 f64 s d money"))),
                    aggregate(
                        "SELECT d, k, %s, %s FROM t GROUP BY d, k"
                            .formatted(each("MIN", ordered), each("MAX", ordered))),
                    aggregate(
                        "SELECT money, BIT_AND(wide), BIT_OR(wide), BIT_XOR(wide) FROM t"
                            + " GROUP BY money"),
                    aggregate("SELECT " + SEVERAL + " FROM t"),
                    aggregate("SELECT " + SEVERAL + " FROM t WHERE id < 0"),
                    aggregate("SELECT DISTINCT k, d FROM t")));
  }

  @Test
  public void windowsAreAssignedByTheQuery() {
    Query[] queries = {
      aggregate(
          "SELECT k, TUMBLE_END(ts, INTERVAL '2' SECOND), %s FROM t".formatted(SEVERAL)
              + " GROUP BY k, TUMBLE(ts, INTERVAL '2' SECOND)"),
      aggregate(
          "SELECT HOP_START(ts, INTERVAL '2' SECOND, INTERVAL '5' SECOND), %s".formatted(SEVERAL)
              + " FROM t GROUP BY HOP(ts, INTERVAL '2' SECOND, INTERVAL '5' SECOND)"),
      aggregate(
          "SELECT k, SESSION_START(ts, INTERVAL '1' SECOND), %s FROM t".formatted(SEVERAL)
              + " GROUP BY SESSION(ts, INTERVAL '1' SECOND), k")
    };
    seeds().forEach(seed -> compare(batch(randomRows(seed)), queries));
  }

  @Test
  public void aStreamKeepsItsOwnWindowsAndTriggers() {
    Window<Row> fixed = Window.into(FixedWindows.of(Duration.standardSeconds(2)));
    Window<Row> earliest = fixed.withTimestampCombiner(TimestampCombiner.EARLIEST);
    Runs.Run<Row> run =
        compare(
            stream(randomRows(0).subList(0, 12)),
            aggregate("SELECT b, %s FROM t GROUP BY b".formatted(SEVERAL)).after(fixed),
            aggregate("SELECT b, SUM(i32) FROM t GROUP BY b").after(earliest),
            aggregate("SELECT b, MIN(s) FROM t GROUP BY b").after(earliest),
            sql("Union1", "SELECT b FROM t UNION ALL SELECT id > 3 FROM t").after(fixed),
            sql("Union1", "SELECT b FROM t UNION ALL SELECT id > 4 FROM t").after(earliest),
            aggregate("SELECT %s FROM t".formatted(SEVERAL))
                .after(
                    fixed
                        .triggering(
                            AfterWatermark.pastEndOfWindow()
                                .withEarlyFirings(AfterPane.elementCountAtLeast(4))
                                .withLateFirings(AfterPane.elementCountAtLeast(1)))
                        .withAllowedLateness(Duration.standardMinutes(1))
                        .discardingFiredPanes()),
            aggregate("SELECT COUNT(*), MAX(s) FROM t")
                .after(
                    Window.<Row>into(new GlobalWindows())
                        .triggering(Repeatedly.forever(AfterPane.elementCountAtLeast(5)))
                        .accumulatingFiredPanes()));
    run.assertPlanHasStep("native", "Aggregate1", "-- sum, by sort and merge");
  }

  @Test
  public void aVarianceIsAsAccurateAsBeams() {

    String calls =
        Stream.of("VAR_POP", "VAR_SAMP", "STDDEV_POP", "STDDEV_SAMP")
            .map(function -> each(function, "id f32 f64"))
            .collect(Collectors.joining(", "));
    Query query = aggregate("SELECT MOD(id, 17) AS g, " + calls + " FROM t GROUP BY MOD(id, 17)");
    Function<Pipeline, PCollection<Row>> pipeline = batch(randomRows(1)).andThen(query.transform());
    Comparator<Row> byKey = Comparator.comparing(row -> row.getInt32("g"));
    List<Row> expected = Runs.onDirectRunner(pipeline).values().stream().sorted(byKey).toList();
    List<Row> actual =
        Runs.onStreamBox(pipeline)
            .assertPlanHasStep("native", query.step(), "var_pop")
            .outputs()
            .values()
            .stream()
            .sorted(byKey)
            .toList();
    assertEquals(expected.size(), actual.size());
    for (int row = 0; row < expected.size(); row++) {
      for (int field = 0; field < expected.get(row).getFieldCount(); field++) {
        Number beams = expected.get(row).getValue(field);
        Number ours = actual.get(row).getValue(field);
        // Beam's rounding errors can leave a whole number just below itself, and then truncate it.
        double tolerance = beams instanceof Integer ? 1 : 1e-6 * beams.doubleValue();
        assertEquals(beams.doubleValue(), ours.doubleValue(), tolerance);
      }
    }
  }

  @Test
  public void rowsAreSortedAndUnited() {
    Window<Row> earliest =
        Window.<Row>configure().withTimestampCombiner(TimestampCombiner.EARLIEST);
    Query[] queries = {
      sql("Sort1", "SELECT * FROM t ORDER BY s, id LIMIT 25"),
      sql("Sort1", "SELECT id, odd FROM t ORDER BY odd DESC, id DESC LIMIT 20 OFFSET 3"),
      sql(
          "Sort1",
          "SELECT id, d, i8 FROM t ORDER BY d NULLS FIRST, i8 DESC NULLS LAST, id LIMIT 9"),
      sql("Sort1", "SELECT k, SUM(i64) AS n FROM t GROUP BY k ORDER BY n LIMIT 2").after(earliest),
      // A join gives its results, and all that follows, the earliest timestamp of their rows.
      sql(
          "Sort1",
          "SELECT l.k, COUNT(*), MIN(r.s) FROM t AS l JOIN PCOLLECTION AS r ON l.id = r.id"
              + " GROUP BY l.k ORDER BY l.k LIMIT 3"),
      sql("Sort1", "SELECT ts FROM t ORDER BY ts DESC LIMIT 1000"),
      sql("Sort1", "SELECT k, id FROM t ORDER BY k OFFSET 3").after(earliest),
      sql("Union1", "SELECT k, id / 9 FROM t UNION ALL SELECT s, i32 FROM t"),
      sql("Union1", "SELECT k, money FROM t UNION ALL SELECT s, money FROM t").after(earliest),
      sql(
          "",
          "SELECT k, COUNT(*) FROM (SELECT k, b FROM t UNION ALL SELECT s, b FROM t) GROUP BY k"),
      sql("Union1", "SELECT k, d FROM t UNION SELECT s, d FROM t").after(earliest)
    };
    seeds().forEach(seed -> compare(batch(randomRows(seed)), queries));
  }

  @Test
  public void whatTheEngineLacksRunsAsJavaAndSaysWhy() {
    compare(
            batch(randomRows(0)),
            sql("", "SELECT SUM(money) FROM t"),
            sql("", "SELECT k FROM t INTERSECT SELECT s FROM t"),
            sql("", "SELECT id FROM t LIMIT 100"))
        .assertPlanHasStep("compiled", "", "no operator for SQL's Intersect")
        .assertPlanHasStep("compiled", "", "cannot aggregate a DECIMAL")
        .assertPlanHasStep("compiled", "", "LIMIT without an ORDER BY");
  }

  @Test
  public void aGroupMayBeGlobalAndHaveNullableFields() {
    Query global =
        new Query(
            "Global",
            "Global",
            rows ->
                rows.apply(
                    "Global",
                    Group.<Row>globally()
                        .aggregateField("s", Count.combineFn(), "count")
                        .aggregateField("i32", Sum.ofIntegers(), "sum")
                        .aggregateField("i32", Min.ofIntegers(), "min")
                        .aggregateField("i64", Max.ofLongs(), "max")
                        .aggregateField("f64", Sum.ofDoubles(), "total")
                        .aggregateField("f64", Max.ofDoubles(), "greatest")
                        .aggregateField("i16", Mean.of(), "mean")));
    Query keyed =
        new Query(
            "Keyed",
            "Keyed",
            rows ->
                rows.apply(
                    "Keyed",
                    Group.<Row>byFieldNames("k", "d")
                        .aggregateField("s", Count.combineFn(), "count")
                        .aggregateField("i16", Mean.of(), "mean")
                        .aggregateField(
                            "i32", Sum.ofIntegers(), Schema.Field.nullable("n", FieldType.INT32))));
    List<Row> present =
        randomRows(0).stream()
            .filter(row -> Stream.of("i16", "i32", "i64", "f64").noneMatch(f -> isNull(row, f)))
            .toList();
    assertFalse(present.isEmpty());
    compare(batch(present), global, keyed)
        .assertPlanHasStep("native", "Global --", "count, sum")
        .assertPlanHasStep("native", "Keyed --", "count, ");
    Window<Row> fixed = Window.into(FixedWindows.of(Duration.standardSeconds(2)));
    compare(stream(present), global.after(fixed)).assertPlanHasStep("native", "Global --", "sum");
    Window<Row> triggered =
        Window.<Row>into(new GlobalWindows())
            .triggering(Repeatedly.forever(AfterPane.elementCountAtLeast(5)))
            .accumulatingFiredPanes();
    compare(stream(present), global.after(triggered))
        .assertPlanHasStep("native", "Global --", "with triggers");
    compare(batch(List.of()), global);
    for (Query group : List.of(keyed, global)) {
      assertBothFail(randomRows(0), group, "null");
      // The Group's arguments are now computed by a node that has another transform's name.
      UnaryOperator<PCollection<Row>> sort = sql("", "SELECT * FROM t ORDER BY id").transform();
      assertBothFail(
          randomRows(0),
          new Query(group.text(), group.step(), rows -> group.transform().apply(sort.apply(rows))),
          "null");
    }
  }

  /** The view is of the Group's own output, as Python's are. Java's View would add a step. */
  @Test
  public void anEmptyPaneOfAGroupDoesNotReplaceASideInput() {
    Runs.Run<Long> run =
        Runs.onStreamBox(
            pipeline -> {
              PCollection<Row> counts =
                  batch(randomRows(0).subList(0, 1))
                      .apply(pipeline)
                      .apply(
                          Window.<Row>into(FixedWindows.of(Duration.standardDays(1)))
                              .triggering(Repeatedly.forever(AfterPane.elementCountAtLeast(1)))
                              .withAllowedLateness(
                                  Duration.ZERO, Window.ClosingBehavior.FIRE_ALWAYS)
                              .discardingFiredPanes())
                      .apply(
                          "Global",
                          Group.<Row>globally().aggregateField("id", Count.combineFn(), "n"));
              PCollectionView<Iterable<Row>> count =
                  PCollectionViews.iterableView(
                      counts, TypeDescriptors::rows, counts.getWindowingStrategy());
              counts.apply(View.CreatePCollectionView.of(count));
              return pipeline
                  .apply("Main", Create.timestamped(TimestampedValue.of(0, Instant.EPOCH)))
                  .apply("Days", Window.into(FixedWindows.of(Duration.standardDays(1))))
                  .apply(ParDo.of(new ReadCount(count)).withSideInputs(count));
            });
    run.assertPlanHasStep("native", "Global --", "count, with triggers");
    assertEquals(List.of(1L), run.outputs().values());
  }

  private static final class ReadCount extends DoFn<Integer, Long> {
    private final PCollectionView<Iterable<Row>> count;

    ReadCount(PCollectionView<Iterable<Row>> count) {
      this.count = count;
    }

    @ProcessElement
    public void process(ProcessContext context) {
      context.sideInput(count).forEach(row -> context.output(row.getInt64("n")));
    }
  }

  /** The first byte of such an input is the marker of a partial result. */
  @Test
  public void anInputThatIsLongerThanItsStateIsNotTakenForOne() {
    Schema.Builder builder = Schema.builder().addInt64Field("id");
    IntStream.range(0, 9).forEach(i -> builder.addNullableField("c" + i, FieldType.INT64));
    Schema schema = builder.build();
    Row row = Row.withSchema(schema).addValues(255L, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L).build();
    compare(
        pipeline -> pipeline.apply(Create.of(row, row).withRowSchema(schema)),
        aggregate(
                "SELECT c0, MAX(id), %s FROM t GROUP BY c0"
                    .formatted(each("COUNT", "c0 c1 c2 c3 c4 c5 c6 c7 c8")))
            .after(
                Window.<Row>configure()
                    .triggering(Never.ever())
                    .discardingFiredPanes()
                    .withTimestampCombiner(TimestampCombiner.LATEST)));
  }

  private static boolean isNull(Row row, String field) {
    return row.getValue(field) == null;
  }

  @Test
  public void whatFailsInBeamFails() {
    List<Row> rows = randomRows(0);
    assertBothFail(rows, aggregate("SELECT SUM(wide) FROM t WHERE wide > 0"), "long overflow");
    assertBothFail(rows, aggregate("SELECT AVG(odd) FROM t"), "infinite value or a NaN");
    assertBothFail(
        rows, sql("Sort1", "SELECT id FROM t ORDER BY id LIMIT 9 OFFSET 35"), "only 40 rows");
  }

  private static void assertBothFail(List<Row> rows, Query query, String cause) {
    Function<Pipeline, PCollection<Row>> pipeline = batch(rows).andThen(query.transform());
    assertThrows(Pipeline.PipelineExecutionException.class, () -> Runs.onDirectRunner(pipeline));
    RuntimeException failure =
        assertThrows(RuntimeException.class, () -> Runs.onStreamBox(pipeline));
    String message = Throwables.getRootCause(failure).getMessage();
    assertTrue(message, message.contains(query.step()) && message.contains(cause));
  }
}
