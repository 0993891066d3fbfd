package io.streambox.tests.json;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Throwables;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import io.streambox.tests.support.MiniFlink;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.CoderException;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.schemas.FieldAccessDescriptor;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.Schema.FieldType;
import org.apache.beam.sdk.schemas.logicaltypes.SqlTypes;
import org.apache.beam.sdk.schemas.logicaltypes.VariableString;
import org.apache.beam.sdk.schemas.transforms.DropFields;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.schemas.utils.SelectHelpers;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Deduplicate;
import org.apache.beam.sdk.transforms.JsonToRow;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.util.CoderUtils;
import org.apache.beam.sdk.util.RowJson.RowJsonDeserializer;
import org.apache.beam.sdk.util.RowJson.RowJsonDeserializer.NullBehavior;
import org.apache.beam.sdk.util.RowJsonUtils;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.DateTimeZone;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** JSON that the engine parses gives Beam's rows and Beam's errors. */
public class JsonToRowTest {
  private static final int SEEDS = Integer.getInteger("streambox.rowSeeds", 3);
  private static final Schema PLACE =
      Schema.builder().addStringField("town").addNullableField("zip", FieldType.INT32).build();

  /** The engine can check the last five fields, but cannot build them. */
  private static final Schema EVERY_TYPE =
      Schema.builder()
          .addByteField("b")
          .addNullableField("sm", FieldType.INT16)
          .addInt32Field("int")
          .addNullableField("long", FieldType.INT64)
          .addFloatField("a_float")
          .addDoubleField("a_double")
          .addNullableField("flag", FieldType.BOOLEAN)
          .addStringField("the_name_is_1_of_the_texts")
          .addNullableField("the_name_is_2_of_the_texts", FieldType.STRING)
          .addDateTimeField("instant")
          .addNullableField("day", FieldType.logicalType(SqlTypes.DATE))
          .addLogicalTypeField("hour", SqlTypes.TIME)
          .addRowField("place", PLACE)
          .addNullableField("former", FieldType.row(PLACE))
          .addArrayField("visits", FieldType.row(PLACE))
          .addIterableField("scores", FieldType.INT16.withNullable(true))
          .addDecimalField("price")
          .addLogicalTypeField("local", SqlTypes.DATETIME)
          .build();

  private static final FieldAccessDescriptor BUILT =
      FieldAccessDescriptor.withFieldIds(
              IntStream.range(0, EVERY_TYPE.indexOf("former")).boxed().toList())
          .resolve(EVERY_TYPE);
  private static final Schema SALE =
      Schema.builder().addStringField("shop").addInt64Field("amount").build();

  @Rule public final TemporaryFolder scratch = new TemporaryFolder();
  @Rule public final Timeout timeout = Timeout.seconds(600);

  private static PCollection<String> create(Pipeline pipeline, List<String> records) {
    return pipeline.apply(Create.of(records).withCoder(StringUtf8Coder.of()));
  }

  /** A row is shown as its coder would leave it, which replaces half of a surrogate pair. */
  private static String show(Row row) {
    try {
      Coder<Row> coder = RowCoder.of(row.getSchema());
      return CoderUtils.clone(coder, row).toString(/* includeFieldNames= */ false);
    } catch (CoderException e) {
      throw new AssertionError(e);
    }
  }

  private static void assertSameElements(String message, List<String> beams, List<String> ours) {
    Multiset<String> expected = HashMultiset.create(beams);
    Multiset<String> actual = HashMultiset.create(ours);
    assertEquals(
        message,
        Multisets.difference(expected, actual).stream().sorted().limit(3).toList(),
        Multisets.difference(actual, expected).stream().sorted().limit(3).toList());
  }

  /**
   * The DirectRunner is slow for so many records, so this calls the function that its DoFn does.
   */
  private static void assertBeamsRowsAndErrors(int seed, NullBehavior nulls) {
    RandomJson json = new RandomJson(seed);
    // A run of usual records is parsed as one stream, and an odd one may break that up.
    List<String> records = new ArrayList<>();
    for (int i = 0; i < 4000; i++) {
      records.add(i < 500 ? json.usual(EVERY_TYPE) : json.odd(EVERY_TYPE));
    }
    // Odd records that are among others of the same layout meet the speculative parser.
    for (int i = 0; i < 4000; i++) {
      if (i % 500 == 0) {
        json.shareNewLayout();
      }
      records.add(i % 2 == 0 ? json.usual(EVERY_TYPE) : json.odd(EVERY_TYPE));
    }
    ObjectMapper mapper =
        RowJsonUtils.newObjectMapperWith(
            RowJsonDeserializer.forSchema(EVERY_TYPE).withNullBehavior(nulls));
    SelectHelpers.RowSelectorContainer selector =
        new SelectHelpers.RowSelectorContainer(EVERY_TYPE, BUILT, /* optimized= */ false);
    List<String> rows = new ArrayList<>();
    List<String> bad = new ArrayList<>();
    for (String record : records) {
      try {
        rows.add(show(selector.select(RowJsonUtils.jsonToRow(mapper, record))));
      } catch (RuntimeException e) {
        bad.add(record);
      }
    }
    assertTrue(rows.size() > 500 && bad.size() > 500);

    AtomicReference<Outputs<Row>> failed = new AtomicReference<>();
    Runs.Run<Row> run =
        Runs.onStreamBox(
                pipeline -> {
                  JsonToRow.ParseResult result =
                      create(pipeline, records)
                          .apply(
                              "Parse",
                              JsonToRow.withExceptionReporting(EVERY_TYPE).withNullBehavior(nulls));
                  failed.set(Outputs.of(result.getFailedToParseLines()));
                  return result.getResults().apply(Select.fieldAccess(BUILT));
                })
            .assertPlanHasStep("native", "Parse", "parses JSON for b, sm, int");
    String message = "seed " + seed + " with " + nulls;
    assertSameElements(
        message, bad, failed.get().values().stream().map(row -> row.getString("line")).toList());
    assertSameElements(
        message, rows, run.outputs().values().stream().map(JsonToRowTest::show).toList());
  }

  @Test
  public void anyRecordGivesBeamsRowOrIsReportedInAnyTimeZone() {
    DateTimeZone original = DateTimeZone.getDefault();
    List<String> zones = List.of("UTC", "Europe/Oslo", "-03:30");
    try {
      for (int seed = 0; seed < SEEDS; seed++) {
        DateTimeZone.setDefault(DateTimeZone.forID(zones.get((seed + seed / 3) % 3)));
        assertBeamsRowsAndErrors(seed, List.of(NullBehavior.values()).get(seed % 3));
      }
    } finally {
      DateTimeZone.setDefault(original);
    }
  }

  private static <T> Runs.Run<T> assertAsOnDirectRunner(Function<Pipeline, PCollection<T>> query) {
    List<String> expected = Runs.onDirectRunner(query).described();
    Runs.Run<T> run = Runs.onStreamBox(query);
    assertFalse(expected.isEmpty());
    assertEquals(expected, run.outputs().described());
    return run;
  }

  /** Every seventh record has text after it, which Jackson ignores and the engine leaves to it. */
  private static String sale(int index) {
    return "{\"shop\":\"s%d\",\"amount\":%d}%s"
        .formatted(index % 3, index, index % 7 == 0 ? "," : "");
  }

  private static PCollection<String> streamedSales(Pipeline pipeline) {
    TestStream.Builder<String> stream = TestStream.create(StringUtf8Coder.of());
    for (int i = 0; i < 30; i++) {
      Instant time = Instant.ofEpochMilli(100L * i);
      stream = stream.addElements(TimestampedValue.of(sale(i), time)).advanceWatermarkTo(time);
    }
    return pipeline.apply(stream.advanceWatermarkToInfinity());
  }

  private static PCollection<Row> totals(PCollection<Row> sales) {
    return sales.apply(
        "Total", Group.<Row>byFieldNames("shop").aggregateField("amount", Sum.ofLongs(), "total"));
  }

  @Test
  public void rowsKeepTheirTimestampsAndWindows() {
    Duration second = Duration.standardSeconds(1);
    assertAsOnDirectRunner(
            pipeline ->
                streamedSales(pipeline)
                    .apply(Window.into(SlidingWindows.of(second).every(second.dividedBy(2))))
                    .apply("Parse", JsonToRow.withSchema(SALE)))
        .assertPlanHasStep("native", "Parse", "parses JSON for shop, amount");
    assertAsOnDirectRunner(
            pipeline ->
                totals(
                    streamedSales(pipeline)
                        .apply("Parse", JsonToRow.withSchema(SALE))
                        .apply("Window", Window.into(FixedWindows.of(second)))))
        .assertPlanHasStep("native", "Parse", "parses JSON")
        .assertPlanHasStep("native", "Total", "");
  }

  @Test
  public void aBadRecordFailsTheJobAndIsShown() {
    for (String bad : List.of("{\"shop\":\"a\",\"amount\":1", "{\"shop\":7}", "", "null")) {
      Pipeline pipeline = Runs.pipeline();
      totals(create(pipeline, List.of(sale(1), bad)).apply(JsonToRow.withSchema(SALE)));
      String trace =
          Throwables.getStackTraceAsString(
              assertThrows(RuntimeException.class, () -> pipeline.run().waitUntilFinish()));
      assertTrue(trace, trace.contains("Could not make a row of the JSON record '" + bad + "'"));
    }
  }

  @Test
  public void aFieldThatTheEngineCannotBuildMattersOnlyIfItIsUsed() {
    Schema schema =
        Schema.builder()
            .addInt32Field("id")
            .addArrayField("tags", FieldType.STRING)
            .addLogicalTypeField("code", VariableString.of(2))
            .build();
    List<String> records = List.of("{\"id\":1,\"tags\":[\"a\"],\"code\":\"no\"}");
    Function<Pipeline, PCollection<Row>> parsed =
        pipeline -> create(pipeline, records).apply("Parse", JsonToRow.withSchema(schema));
    assertAsOnDirectRunner(parsed)
        .assertPlanHasStep("compiled", "Parse", "cannot parse the ARRAY field 'tags'");
    assertAsOnDirectRunner(parsed.andThen(rows -> rows.apply(DropFields.fields("tags", "code"))))
        .assertPlanHasStep("native", "Parse", "parses JSON for id");
    // Beam reports a record whose code is too long, and the engine could not tell.
    assertAsOnDirectRunner(
            pipeline ->
                create(pipeline, records)
                    .apply("Parse", JsonToRow.withExceptionReporting(schema))
                    .getResults()
                    .apply(Select.fieldNames("id")))
        .assertPlanHasStep("compiled", "Parse", "cannot parse the LOGICAL_TYPE field 'code'");
  }

  @Test
  public void rowsForAStatefulDoFnAreParsedInJavaToKeepTheirOrder() {
    assertAsOnDirectRunner(
            pipeline ->
                streamedSales(pipeline)
                    .apply("Parse", JsonToRow.withSchema(SALE))
                    .apply(Deduplicate.values()))
        .assertPlanHasStep("compiled", "Parse", "a stateful DoFn needs its rows in order");
  }

  /** Each character of the text stands for one byte. */
  private Path write(String name, String text) throws IOException {
    Path file = scratch.getRoot().toPath().resolve(name);
    try (OutputStream plain = Files.newOutputStream(file);
        OutputStream out = name.endsWith(".gz") ? new GZIPOutputStream(plain) : plain) {
      out.write(text.getBytes(ISO_8859_1));
    }
    return file;
  }

  private static String salesEndingWith(String end, int count) {
    return String.join(end, IntStream.range(0, count).mapToObj(JsonToRowTest::sale).toList());
  }

  private static Runs.Run<Row> assertTotalsAsOnDirectRunner(TextIO.Read read) {
    return assertAsOnDirectRunner(
            pipeline -> totals(pipeline.apply(read).apply("Parse", JsonToRow.withSchema(SALE))))
        .assertPlanHasStep("native", "Parse", "parses JSON");
  }

  @Test
  public void filesAreReadInBlocksOfLines() throws IOException {
    String byteOrderMark = new String("\ufeff".getBytes(UTF_8), ISO_8859_1);
    String invalidUtf8 = "{\"shop\":\"caf\u00e9\",\"amount\":1}";
    write("sales-unix", salesEndingWith("\n", 1000) + "\n" + invalidUtf8 + "\n" + sale(1));
    write("sales-windows", byteOrderMark + salesEndingWith("\r\n", 300) + "\r\n");
    write("sales-mac.gz", salesEndingWith("\r", 300));
    write("sales-none", "");
    assertTotalsAsOnDirectRunner(TextIO.read().from(scratch.getRoot() + "/sales-*"))
        .assertPlanHasStep("compiled", "Parse", "writes blocks of lines");

    String titled = write("titled", "Sales\n" + salesEndingWith("\n", 20)).toString();
    assertTotalsAsOnDirectRunner(TextIO.read().from(titled).withSkipHeaderLines(1))
        .assertPlanHasStep("compiled", "Parse", "writes blocks of lines");
  }

  @Test
  public void aFileIsParsedOnFlinkToo() throws IOException {
    String file = write("sales", salesEndingWith("\n", 3000)).toString();
    Pipeline pipeline = MiniFlink.shared().pipeline("--parallelism=2");
    Outputs<Row> totals =
        Outputs.of(
            totals(pipeline.apply(TextIO.read().from(file)).apply(JsonToRow.withSchema(SALE))));
    pipeline.run().waitUntilFinish();
    assertEquals(
        List.of(1_498_500L, 1_499_500L, 1_500_500L),
        totals.values().stream().map(row -> row.getRow("value").getInt64(0)).sorted().toList());
  }

  @Test
  public void recordsWithADelimiterOfTheirOwnMayHaveSeveralLines() throws IOException {
    Path file = write("sales", salesEndingWith("|", 20).replace(",\"", ",\n  \""));
    assertTotalsAsOnDirectRunner(
            TextIO.read().from(file.toString()).withDelimiter(new byte[] {'|'}))
        .assertPlanHasStep("compiled", "Parse", "writes text");
  }

  private static Function<Pipeline, PCollection<Row>> fromTable(Path file, String properties) {
    String table =
        "CREATE EXTERNAL TABLE sales (shop VARCHAR, amount BIGINT) TYPE text LOCATION '%s' TBLPROPERTIES '{\"format\":\"json\"%s}'"
            .formatted(file, properties);
    return pipeline ->
        pipeline.apply(SqlTransform.query("SELECT * FROM sales").withDdlString(table));
  }

  @Test
  public void aTextTableOfSqlIsParsedInTheEngine() throws IOException {
    assertAsOnDirectRunner(fromTable(write("sales", salesEndingWith("\n", 20) + "\n{}"), ""))
        .assertPlanHasStep("compiled", "StringToRow", "writes blocks of lines")
        .assertPlanHasStep("native", "StringToRow", "parses JSON for shop, amount");
  }

  @Test
  public void aTextTablesBadRecordsGoToItsDeadLetterFile() throws IOException {
    Path file = write("sales", salesEndingWith("\n", 20) + "\n{\"amount\":\"none\"}\n");
    Path folder = scratch.newFolder().toPath();
    Runs.Run<Row> run =
        Runs.onStreamBox(fromTable(file, ",\"deadLetterFile\":\"" + folder + "/bad\""))
            .assertPlanHasStep("native", "StringToRow", "parses JSON");
    assertEquals(20, run.outputs().values().size());
    StringBuilder reported = new StringBuilder();
    try (Stream<Path> files = Files.list(folder)) {
      for (Path shard : files.toList()) {
        reported.append(Files.readString(shard));
      }
    }
    assertEquals("{\"amount\":\"none\"}", reported.toString());
  }
}
