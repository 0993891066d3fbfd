package io.streambox.tests;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.streambox.tests.support.MiniFlink;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.Schema.FieldType;
import org.apache.beam.sdk.schemas.logicaltypes.SqlTypes;
import org.apache.beam.sdk.schemas.transforms.CoGroup;
import org.apache.beam.sdk.schemas.transforms.CoGroup.By;
import org.apache.beam.sdk.schemas.transforms.Join;
import org.apache.beam.sdk.schemas.transforms.Join.FieldsEqual;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.DefaultTrigger;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.PaneInfo;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionList;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TimestampedValue;
import org.apache.beam.sdk.values.WindowingStrategy;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/**
 * Native joins give the rows, timestamps, windows and panes that Beam's expansions give. Each test
 * runs many joins in one job, since starting a job costs more than they do.
 */
public class JoinTest {
  private static final Schema POINT =
      Schema.builder().addInt32Field("x").addNullableField("y", FieldType.STRING).build();
  private static final Schema LEFT =
      Schema.builder()
          .addNullableField("id", FieldType.INT64)
          .addStringField("name")
          .addLogicalTypeField("born", SqlTypes.DATE)
          .addDoubleField("weight")
          .addNullableField("price", FieldType.DECIMAL)
          .build();
  private static final Schema RIGHT =
      Schema.builder()
          .addNullableField("label", FieldType.STRING)
          .addInt64Field("code")
          .addNullableField("parent", FieldType.INT64)
          .addLogicalTypeField("due", SqlTypes.DATE)
          .addDoubleField("mass")
          .build();
  private static final Schema NESTED =
      Schema.builder()
          .addInt64Field("code")
          .addRowField("point", POINT)
          .addArrayField("tags", FieldType.STRING)
          .addDecimalField("cost")
          .build();

  private static final List<Long> IDS =
      Arrays.asList(0L, 1L, 2L, -1L, Long.MIN_VALUE, Long.MAX_VALUE, 7L, 8L, null);
  private static final List<String> NAMES = Arrays.asList("", "a", "żółw 😀 of many bytes", null);
  private static final List<Double> REALS = List.of(0.0, -0.0, 1.5, Double.NaN);
  private static final int SEEDS = Integer.getInteger("streambox.rowSeeds", 1);

  @Rule public final Timeout timeout = Timeout.seconds(300L * SEEDS);

  private static <T> T oneOf(List<T> values, int count, Random random) {
    return values.get(random.nextInt(count));
  }

  private static Row randomRow(Schema schema, Random random) {
    Row.Builder row = Row.withSchema(schema);
    LocalDate date = LocalDate.ofEpochDay(random.nextInt(-1, 2) * 20_000L);
    if (schema.equals(LEFT)) {
      row.addValues(
          IDS.get(random.nextInt(1, IDS.size())),
          oneOf(NAMES, 3, random),
          date,
          oneOf(REALS, 4, random),
          random.nextBoolean() ? null : BigDecimal.valueOf(random.nextInt(3), 1));
    } else if (schema.equals(RIGHT)) {
      row.addValues(
          oneOf(NAMES, 4, random),
          oneOf(IDS, 6, random),
          oneOf(IDS, IDS.size(), random),
          date,
          oneOf(REALS, 4, random));
    } else {
      row.addValues(
          oneOf(IDS, 4, random),
          Row.withSchema(POINT).addValues(random.nextInt(2), oneOf(NAMES, 4, random)).build(),
          NAMES.subList(0, random.nextInt(3)),
          BigDecimal.valueOf(random.nextInt(3), random.nextInt(1, 3)));
    }
    return row.build();
  }

  private static PCollection<Row> table(Pipeline pipeline, Schema schema, Random random) {
    List<TimestampedValue<Row>> rows = new ArrayList<>();
    while (rows.size() < 14) {
      Instant time = Instant.ofEpochMilli(random.nextInt(300));
      rows.add(TimestampedValue.of(randomRow(schema, random), time));
    }
    return pipeline.apply(
        "Table " + schema.nameOf(0), Create.timestamped(rows).withCoder(RowCoder.of(schema)));
  }

  /** Each batch of rows follows a watermark, and its timestamps start {@code lag} behind that. */
  private static PCollection<Row> stream(Pipeline pipeline, int lag, Random random) {
    Schema either = Schema.builder().addRowField("l", LEFT).addRowField("r", RIGHT).build();
    TestStream.Builder<Row> stream = TestStream.create(RowCoder.of(either));
    for (int watermark = 200; watermark < 500; watermark += 70) {
      stream = stream.advanceWatermarkTo(Instant.ofEpochMilli(watermark));
      for (int i = 0; i < 5; i++) {
        Row row =
            Row.withSchema(either)
                .addValues(randomRow(LEFT, random), randomRow(RIGHT, random))
                .build();
        Instant time = Instant.ofEpochMilli(watermark + random.nextLong(-lag, 100));
        stream = stream.addElements(TimestampedValue.of(row, time));
      }
    }
    return pipeline.apply(stream.advanceWatermarkToInfinity());
  }

  /** Named queries, whose results are gathered as text. */
  private static final class Queries {
    private final Map<String, PCollection<Row>> results = new LinkedHashMap<>();

    void add(String name, Function<String, PCollection<Row>> query) {
      results.put(name, query.apply(name));
    }

    void sql(String name, PCollection<Row> left, PCollection<Row> right, String query) {
      results.put(
          name, PCollectionTuple.of("l", left, "r", right).apply(name, SqlTransform.query(query)));
    }

    PCollection<String> described() {
      List<PCollection<String>> all = new ArrayList<>();
      results.forEach(
          (name, rows) ->
              all.add(
                  rows.apply("Describe " + name, ParDo.of(new DescribeFn(name)))
                      .setWindowingStrategyInternal(WindowingStrategy.globalDefault())));
      return PCollectionList.of(all).apply("All", Flatten.pCollections());
    }
  }

  private static final class DescribeFn extends DoFn<Row, String> {
    private final String query;

    DescribeFn(String query) {
      this.query = query;
    }

    @ProcessElement
    public void process(
        @Element Row row,
        @Timestamp Instant time,
        BoundedWindow window,
        PaneInfo pane,
        OutputReceiver<String> out) {
      out.output("%s: %s at %s in %s %s".formatted(query, text(row), time, window, pane));
    }

    /** The order of a CoGroup's rows is unspecified, so they are sorted. */
    private static String text(Object value) {
      if (value instanceof Row row) {
        return row.getValues().stream().map(DescribeFn::text).toList().toString();
      }
      return value instanceof Iterable<?> values
          ? StreamSupport.stream(values.spliterator(), false)
              .map(DescribeFn::text)
              .sorted()
              .collect(Collectors.joining(", ", "{", "}"))
          : String.valueOf(value);
    }
  }

  private static void assertSame(List<String> expected, Runs.Run<String> run) {
    assertFalse(expected.isEmpty());
    assertEquals(
        expected.stream().sorted().collect(Collectors.joining("\n")),
        run.outputs().values().stream().sorted().collect(Collectors.joining("\n")));
  }

  private static Runs.Run<String> assertSameAsDirectRunner(
      Function<Pipeline, PCollection<String>> queries) {
    Runs.Run<String> run = Runs.onStreamBox(queries);
    assertSame(Runs.onDirectRunner(queries).values(), run);
    return run;
  }

  private static void assertNoJoinInJava(Runs.Run<String> run) {
    assertFalse(run.plan(), run.plan().contains("extractKey"));
  }

  /** Returns schema joins that group all their sides. */
  private static Queries groupingJoins(
      PCollection<Row> left, PCollection<Row> right, PCollection<Row> nested) {
    FieldsEqual.Impl byCode = FieldsEqual.left("id").right("code");
    FieldsEqual.Impl withNulls = FieldsEqual.left("id").right("parent");
    FieldsEqual.Impl byDecimal = FieldsEqual.left("price").right("cost");
    FieldsEqual.Impl byTwo = FieldsEqual.left("name", "born").right("label", "due");
    Queries queries = new Queries();
    queries.add("Inner", name -> left.apply(name, Join.<Row, Row>innerJoin(right).on(byTwo)));
    queries.add(
        "Full", name -> left.apply(name, Join.<Row, Row>fullOuterJoin(nested).on(byDecimal)));
    queries.add(
        "Right",
        name ->
            left.apply(name, Join.<Row, Row>rightOuterJoin(right).on(withNulls))
                .apply("Fields", Select.fieldNames("lhs.id", "rhs.label", "lhs.born")));
    queries.add(
        "Required",
        name ->
            left.apply(name, Join.<Row, Row>leftOuterJoin(nested).on(byCode))
                .apply("Deep fields", Select.fieldNames("lhs.price", "rhs.point.x", "rhs.tags")));
    queries.add(
        "Self",
        name -> nested.apply(name, Join.<Row, Row>innerJoin(nested).using("point", "tags")));
    queries.add(
        "Three",
        name ->
            PCollectionTuple.of("c", nested, "a", left, "b", right)
                .apply(
                    name,
                    CoGroup.join("a", By.fieldNames("id"))
                        .join("b", By.fieldNames("parent").withOptionalParticipation())
                        .join("c", By.fieldNames("code"))
                        .crossProductJoin()));
    queries.add(
        "Iterables",
        name ->
            PCollectionTuple.of("a", left, "b", right)
                .apply(
                    name,
                    CoGroup.join("a", By.fieldNames("id", "name"))
                        .join("b", By.fieldNames("code", "label"))));
    queries.add(
        "Nested key",
        name -> PCollectionTuple.of("a", nested).apply(name, CoGroup.join(By.fieldNames("point"))));
    return queries;
  }

  private static PCollection<String> schemaJoins(Pipeline pipeline, long seed) {
    Random random = new Random(seed);
    PCollection<Row> left = table(pipeline, LEFT, random);
    PCollection<Row> right = table(pipeline, RIGHT, random);
    PCollection<Row> nested = table(pipeline, NESTED, random);
    FieldsEqual.Impl byCode = FieldsEqual.left("id").right("code");
    FieldsEqual.Impl withNulls = FieldsEqual.left("id").right("parent");
    Queries queries = groupingJoins(left, right, nested);
    queries.add(
        "Broadcast",
        name -> left.apply(name, Join.<Row, Row>leftOuterBroadcastJoin(right).on(withNulls)));
    queries.add(
        "Table first",
        name ->
            PCollectionTuple.of("a", left, "b", right)
                .apply(
                    name,
                    CoGroup.join("a", By.fieldNames("name", "born").withSideInput())
                        .join("b", By.fieldNames("label", "due"))
                        .crossProductJoin()));
    Window<Row> sessions = Window.into(Sessions.withGapDuration(Duration.millis(60)));
    queries.add(
        "Sessions",
        name ->
            left.apply("Left sessions", sessions)
                .apply(
                    name,
                    Join.<Row, Row>leftOuterJoin(right.apply("Right sessions", sessions))
                        .on(byCode)));
    return queries.described();
  }

  @Test
  public void schemaJoins() {
    for (long seed = 0; seed < SEEDS; seed++) {
      long thisSeed = seed;
      Runs.Run<String> run = assertSameAsDirectRunner(p -> schemaJoins(p, thisSeed));
      assertNoJoinInJava(run);
      run.assertPlanHasStep("native", "Inner", "by sort and merge")
          .assertPlanHasStep("native", "Sessions", "in sessions")
          .assertPlanHasStep("native", "Broadcast", "outer join by a hash")
          .assertPlanHasStep("native", "Fields", "")
          .assertPlanHasStep("native", "Deep fields", "")
          .assertPlanHasStep("compiled", "Full", "nullable row");
      assertTrue(
          run.plan(),
          run.plan().lines().noneMatch(line -> line.matches(".*(Right|Required).*nullable row.*")));
    }
  }

  private static PCollection<Row> asStream(PCollection<Row> table) {
    return table
        .apply("Windows of " + table.getName(), Window.into(FixedWindows.of(Duration.millis(200))))
        .setIsBoundedInternal(PCollection.IsBounded.UNBOUNDED);
  }

  @Test
  public void javaWritesItsStreamsStraightToTheGrouping() {
    Runs.Run<String> run =
        assertSameAsDirectRunner(
            pipeline -> {
              Random random = new Random(0);
              return groupingJoins(
                      asStream(table(pipeline, LEFT, random)),
                      asStream(table(pipeline, RIGHT, random)),
                      asStream(table(pipeline, NESTED, random)))
                  .described();
            });
    assertNoJoinInJava(run);
    // Each of the six joins that have cross products has one row plan, which is after its grouping.
    assertEquals(
        run.plan(), 6, run.plan().lines().filter(line -> line.contains("] row plan of")).count());
  }

  private static PCollection<String> sqlOfTables(Pipeline pipeline, long seed) {
    Random random = new Random(seed);
    PCollection<Row> left = table(pipeline, LEFT, random);
    PCollection<Row> right = table(pipeline, RIGHT, random);
    Queries queries = new Queries();
    queries.sql("Nulls", left, right, "SELECT * FROM l JOIN r ON id = parent");
    queries.sql("Full", left, right, "SELECT * FROM l FULL JOIN r ON due = born AND id = code");
    queries.sql(
        "Chain",
        left,
        right,
        """
        SELECT l.name, a.due, b.code FROM l JOIN r AS a ON id = a.code
        LEFT JOIN r AS b ON a.parent = b.code WHERE b.due IS NULL OR born <= b.due""");
    queries.sql(
        "Struct",
        left,
        table(pipeline, NESTED, random),
        "SELECT name, r.point.y, tags FROM l LEFT JOIN r ON price = cost");
    Window<Row> sliding =
        Window.into(SlidingWindows.of(Duration.millis(100)).every(Duration.millis(50)));
    queries.sql(
        "Sliding",
        left.apply("Left windows", sliding),
        right.apply("Right windows", sliding),
        "SELECT name, code FROM l RIGHT JOIN r ON name = label");
    return queries.described();
  }

  @Test
  public void sqlOfTables() {
    for (long seed = 0; seed < SEEDS; seed++) {
      long thisSeed = seed;
      Runs.Run<String> run = assertSameAsDirectRunner(p -> sqlOfTables(p, thisSeed));
      assertNoJoinInJava(run);
      run.assertPlanHasStep("native", "Chain/Join2", "by sort and merge")
          .assertPlanHasStep("native", "Full/Join1/Select", "");
    }
  }

  private static PCollection<String> streams(Pipeline pipeline, int lag, long seed) {
    Random random = new Random(seed);
    PCollection<Row> both = stream(pipeline, lag, random);
    Window<Row> fixed = Window.into(FixedWindows.of(Duration.millis(100)));
    PCollection<Row> left = both.apply("L", Select.fieldNames("l.*")).apply("Left windows", fixed);
    PCollection<Row> right =
        both.apply("R", Select.fieldNames("r.*")).apply("Right windows", fixed);
    PCollection<Row> table = table(pipeline, RIGHT, random);
    Queries queries = new Queries();
    queries.sql(
        "Twice",
        left,
        right,
        """
        SELECT name, a.due, b.code FROM l LEFT JOIN r AS a ON name = a.label
        JOIN r AS b ON born = b.due""");
    queries.sql(
        "Counted", left, right, "SELECT due, COUNT(*) FROM l JOIN r ON born = due GROUP BY due");
    queries.sql(
        "One from Java",
        left.apply("In Java", Filter.by(row -> true)),
        right,
        "SELECT name, id, code FROM l JOIN r ON born = due AND name = label");
    queries.sql("Table", left, table, "SELECT * FROM l JOIN r ON id = parent");
    queries.sql("Swapped", left, table, "SELECT name, due FROM r RIGHT JOIN l ON id = code");
    Window<Row> latePanes =
        Window.<Row>configure()
            .triggering(DefaultTrigger.of())
            .withAllowedLateness(Duration.millis(50), Window.ClosingBehavior.FIRE_ALWAYS)
            .accumulatingFiredPanes();
    queries.add(
        "Panes",
        name ->
            left.apply("Left panes", latePanes)
                .apply(
                    name,
                    Join.<Row, Row>fullOuterJoin(right.apply("Right panes", latePanes))
                        .on(FieldsEqual.left("id").right("code"))));
    return queries.described();
  }

  @Test
  public void streams() {
    for (long seed = 0; seed < SEEDS; seed++) {
      long thisSeed = seed;
      Runs.Run<String> run = assertSameAsDirectRunner(p -> streams(p, /* lag= */ 0, thisSeed));
      assertNoJoinInJava(run);
      run.assertPlanHasStep("native", "Twice/Join2", "by sort and merge")
          .assertPlanHasStep("native", "Swapped/Join1", "outer join by a hash");
    }
  }

  @Test
  public void acrossTheSubtasksOfFlink() {
    Pipeline pipeline = MiniFlink.shared().pipeline("--parallelism=2");
    Outputs<String> outputs = Outputs.of(streams(pipeline, /* lag= */ 0, /* seed= */ 0));
    assertEquals(PipelineResult.State.DONE, pipeline.run().waitUntilFinish());
    assertSame(outputs.values(), Runs.onStreamBox(p -> streams(p, /* lag= */ 0, /* seed= */ 0)));
  }

  /**
   * Runners differ in which timestamps behind the watermark still count as the earliest. So this
   * compares with the expansion on StreamBox, which a harness runs.
   */
  @Test
  public void rowsBehindTheWatermark() {
    Function<Pipeline, PCollection<String>> query =
        pipeline -> {
          PCollection<Row> both =
              stream(pipeline, /* lag= */ 120, new Random(1))
                  .apply(Window.into(FixedWindows.of(Duration.millis(200))));
          Queries queries = new Queries();
          queries.sql(
              "Lagging",
              both.apply("L", Select.fieldNames("l.*")),
              both.apply("R", Select.fieldNames("r.*")),
              "SELECT id, code FROM l FULL JOIN r ON id = code");
          return queries.described();
        };
    Runs.Run<String> expanded = Runs.onStreamBox(query, Runs.FN_API);
    expanded.assertPlanHasStep("fnapi", "extractKey", "");
    Runs.Run<String> run = Runs.onStreamBox(query);
    assertNoJoinInJava(run);
    assertSame(expanded.outputs().values(), run);
  }

  @Test
  public void joinsThatStayInJavaSayWhy() {
    Runs.Run<String> run =
        assertSameAsDirectRunner(
            pipeline -> {
              Random random = new Random(1);
              Window<Row> fixed = Window.into(FixedWindows.of(Duration.millis(100)));
              PCollection<Row> left = table(pipeline, LEFT, random).apply("Left windows", fixed);
              PCollection<Row> right = table(pipeline, RIGHT, random).apply("Right windows", fixed);
              Queries queries = new Queries();
              queries.add(
                  "Windowed",
                  name ->
                      left.apply(
                              name,
                              Join.<Row, Row>leftOuterBroadcastJoin(right)
                                  .on(FieldsEqual.left("id").right("code")))
                          .apply(Select.fieldNames("lhs.name", "rhs.due")));
              return queries.described();
            });
    run.assertPlanHasStep(
        "compiled", "Windowed", "its side input is not bounded and in the global");
  }
}
