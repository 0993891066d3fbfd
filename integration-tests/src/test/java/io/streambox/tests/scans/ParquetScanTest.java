package io.streambox.tests.scans;

import static io.streambox.tests.scans.ParquetFiles.row;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.transforms.Where;
import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecord;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.io.parquet.ParquetIO;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.junit.Test;

/** Compares how the engine decodes Parquet files with how Beam's own reader does. */
public class ParquetScanTest extends ParquetScanFixture {
  private static final int SEEDS = Integer.getInteger("streambox.rowSeeds", 1);

  /** Keeps rows in a few batches of each file, so that other columns skip pages and rows. */
  private static PCollection<Row> someRows(PCollection<Row> rows) {
    return rows.apply("From", Where.field("id").isAtLeast(2100L))
        .apply("Negative", Where.field("small").isLessThan(0));
  }

  @Test
  public void everyTypeEncodingAndCodecGivesBeamsRows() throws IOException {
    for (int seed = 0; seed < SEEDS; seed++) {
      ParquetIO.Read read = read(EVERY_FIELD, writeVariedFiles(seed, 10, 3500));
      List<String> expected = withBeamsReader(read, rows -> rows);
      assertEquals(expected, withScan(read, rows -> rows));
      assertEquals(
          withBeamsReader(read, ParquetScanTest::someRows),
          withScan(read, ParquetScanTest::someRows));
    }
    assertEquals(List.of(), filesReadByJava);
  }

  private static PCollection<Row> byText(PCollection<Row> rows) {
    return rows.apply(
        SqlTransform.query(
            """
            SELECT word, text, COUNT(*), SUM(id), AVG(CAST(id AS DOUBLE) / 7) FROM PCOLLECTION
            WHERE word <> 'a' AND (text IN ('a', 'é', 'z') OR text IS NULL OR word = 'long enough')
            GROUP BY word, text
            """));
  }

  /** Batches cross pages, some have nulls, and the last pages do not use the dictionary. */
  @Test
  public void filtersAndGroupsOfDictionaryCodesGiveBeamsRows() throws IOException {
    Random random = new Random(0);
    List<String> words = List.of("", "a", "é", "long enough");
    List<Object[]> rows = new ArrayList<>();
    for (long id = 0; id < 8000; id++) {
      String word = id > 7000 && id % 9 == 0 ? "word " + id : words.get(random.nextInt(4));
      rows.add(row(id, word, id % 2500 == 0 ? null : words.get(random.nextInt(4))));
    }
    Path file =
        ParquetFiles.write(
            newFile("words"),
            "required int64 id; required binary word (STRING); optional binary text (STRING);",
            writer -> writer.withPageRowCountLimit(1500).withDictionaryPageSize(256),
            rows);
    Schema fields =
        SchemaBuilder.record("Words")
            .fields()
            .requiredLong("id")
            .requiredString("word")
            .optionalString("text")
            .endRecord();
    ParquetIO.Read read = read(fields, file);
    assertEquals(
        withBeamsReader(read, ParquetScanTest::byText), withScan(read, ParquetScanTest::byText));
    assertEquals(List.of(), filesReadByJava);
  }

  @Test
  public void skippedRowGroupsAndUnusedColumnsAreNotRead() throws IOException {
    Path file = writeSales(300, ParquetFiles.rowGroupsOf(100));
    ParquetFiles.destroy(file, /* rowGroup= */ 0, /* column= */ 0);
    ParquetFiles.destroy(file, /* rowGroup= */ 2, /* column= */ 0);
    ParquetFiles.destroy(file, /* rowGroup= */ 1, /* column= */ 1);
    Runs.Run<Row> run =
        Runs.onStreamBox(
            pipeline ->
                rows(pipeline, read(SALE, file))
                    .apply("From", Where.field("id").isGreaterThan(197L))
                    .apply("To", Where.field("id").isLessThan(200L))
                    .apply(Select.fieldNames("id")));
    assertEquals(List.of("[198]", "[199]"), valuesOf(run.outputs()));

    String message = failureOf(() -> withScan(read(SALE, file), rows -> rows));
    assertThat(message, containsString(file.toString()));
  }

  /** The stored order of unsigned integers is not that of the signed ones which Beam reads. */
  @Test
  public void statisticsInAnotherOrderAreIgnored() throws IOException {
    Path file =
        ParquetFiles.write(newFile("unsigned"), "required int64 id (UINT_64);", row(1L), row(-1L));
    Schema ids = SchemaBuilder.record("Id").fields().requiredLong("id").endRecord();
    Runs.Run<Row> run =
        Runs.onStreamBox(
            pipeline -> rows(pipeline, read(ids, file)).apply(Where.field("id").isLessThan(0L)));
    assertEquals(List.of("[-1]"), valuesOf(run.outputs()));
    assertEquals(List.of(), filesReadByJava);
  }

  private static String failureOf(Runnable job) {
    return rootCauseOf(assertThrows(RuntimeException.class, job::run)).toString();
  }

  private static Throwable rootCauseOf(Throwable thrown) {
    return thrown.getCause() == null ? thrown : rootCauseOf(thrown.getCause());
  }

  @Test
  public void filesMayOrderTheirColumnsDifferentlyAndLackSome() throws IOException {
    ParquetFiles.write(newFile("t/plain"), SALE_COLUMNS, row(1L, "a"), row(2L, null));
    ParquetFiles.write(
        newFile("t/reordered"),
        "required binary shop (ENUM); repeated int32 other; required int64 id;",
        row("b", 7, 3L));
    ParquetFiles.write(newFile("t/narrow"), "required int64 id;", row(4L));
    ParquetFiles.write(newFile("t/empty"), SALE_COLUMNS);
    ParquetFiles.write(
        newFile("t/avro"),
        SALE_COLUMNS,
        ParquetFiles.withAvroSchema(SALE.toString()),
        List.<Object[]>of(row(5L, "c")));
    newFile("t/folder/ignored");
    ParquetIO.Read read = read(SALE, newFile("t/*")).withProjection(SALE, SALE);
    List<String> rows = withScan(read, all -> all);
    assertEquals(withBeamsReader(read, all -> all), rows);
    assertEquals(5, rows.size());
    assertEquals(List.of(), filesReadByJava);
  }

  @Test
  public void beamsReaderTakesTheFilesThatTheEngineCannot() throws IOException {
    ParquetFiles.write(newFile("t/plain"), SALE_COLUMNS, row(1L, "a"));
    ParquetFiles.write(
        newFile("t/uuid"),
        "required int64 id; optional fixed_len_byte_array(16) shop (UUID);",
        ParquetFiles.rowGroupsOf(100),
        LongStream.range(0, 1500).mapToObj(id -> row(id, "%016d".formatted(id))).toList());
    Schema renamed =
        SchemaBuilder.record("Sale")
            .fields()
            .requiredLong("id")
            .name("shop")
            .aliases("store")
            .type()
            .optional()
            .stringType()
            .endRecord();
    ParquetFiles.write(
        newFile("t/alias"),
        "required int64 id; optional binary store (STRING);",
        ParquetFiles.withAvroSchema(renamed.toString()),
        List.<Object[]>of(row(2L, "b")));
    ParquetIO.Read read = read(SALE, newFile("t/*"));
    List<String> rows = withScan(read, all -> all);
    assertEquals(withBeamsReader(read, all -> all), rows);
    assertEquals(1502, rows.size());
    assertEquals(filesReadByJava.toString(), 2, filesReadByJava.size());
  }

  @Test
  public void aFileThatBeamRefusesGivesBeamsError() throws IOException {
    List<Path> files =
        List.of(
            ParquetFiles.write(
                newFile("null"),
                "optional int64 id; optional binary shop (STRING);",
                row(null, "a")),
            ParquetFiles.write(
                newFile("type"), "required int32 id; optional binary shop (STRING);", row(1, "a")),
            ParquetFiles.write(newFile("narrow"), "required int64 id;", row(1L)),
            ParquetFiles.write(
                newFile("int96"), SALE_COLUMNS + "optional int96 time;", row(1L, "a", null)),
            ParquetFiles.write(newFile("named.gz"), SALE_COLUMNS, row(1L, "a")),
            Files.writeString(newFile("text"), "id,shop\n1,a\n2,b\n"),
            Files.createFile(newFile("empty")),
            newFile("absent"));
    for (Path file : files) {
      ParquetIO.Read read = read(SALE, file);
      assertEquals(
          withoutAddresses(failureOf(() -> withBeamsReader(read, rows -> rows))),
          withoutAddresses(failureOf(() -> withScan(read, rows -> rows))));
    }
    assertEquals(List.of(), withScan(read(SALE, newFile("absent*")), rows -> rows));
  }

  private static String withoutAddresses(String message) {
    return message.replaceAll("@\\p{XDigit}+", "");
  }

  /** Parquet's pages need not have checksums, so damage may also just change some values. */
  @Test
  public void damagedPagesFailTheJobAndNameTheFile() throws IOException {
    Random random = new Random(0);
    int failures = 0;
    for (int number = 0; number < 10 * SEEDS; number++) {
      List<Object[]> rows =
          LongStream.range(0, 200).mapToObj(id -> randomRow(id, random, 0.1, 20)).toList();
      Path file =
          ParquetFiles.write(
              newFile("damaged" + number), EVERY_COLUMN, ParquetFiles.varied(number, random), rows);
      byte[] bytes = Files.readAllBytes(file);
      long pageBytes = ParquetFiles.rowGroupsOf(file).get(0).getCompressedSize();
      for (int count = 1 + random.nextInt(8); count > 0; count--) {
        bytes[4 + random.nextInt((int) pageBytes)] = (byte) random.nextInt();
      }
      Files.write(file, bytes);
      try {
        assertEquals(rows.size(), withScan(read(EVERY_FIELD, file), all -> all).size());
      } catch (Pipeline.PipelineExecutionException e) {
        assertThat(e.getMessage(), containsString(file.toString()));
        failures++;
      }
    }
    assertTrue(failures > 0);
  }

  private static Function<Pipeline, PCollection<Row>> sql(String query, String columns, Path file) {
    return pipeline ->
        pipeline.apply(
            SqlTransform.query(query)
                .withDdlString(
                    "CREATE EXTERNAL TABLE t (%s) TYPE parquet LOCATION '%s'"
                        .formatted(columns, file)));
  }

  @Test
  public void sqlsTablesAreScanned() throws IOException {
    Path file =
        ParquetFiles.write(
            newFile("table"),
            SALE_COLUMNS
                + "optional int64 sold (TIMESTAMP(MILLIS, false)); optional int32 due (DATE);",
            row(1L, "a", 0L, 1),
            row(2L, null, null, null),
            row(3L, "b", -1L, 2));
    String columns = "id BIGINT, shop VARCHAR, sold TIMESTAMP, due DATE";
    var query = sql("SELECT sold, shop FROM t WHERE id > 1", columns, file);
    assertEquals(
        described(Runs.onDirectRunner(query)),
        described(
            Runs.onStreamBox(query)
                .assertPlanHasStep("native", "ParquetIORead", "decodes")
                .assertPlanHasStep("native", "ToRows", "copies nothing")
                .outputs()));
    assertEquals(List.of(), filesReadByJava);

    // Beam's reader gives an Instant where its SQL expects a LocalDate, and fails for any row.
    Runs.onStreamBox(sql("SELECT due, id + 1 FROM t", columns, newFile("none*")))
        .assertPlanHasStep("compiled", "ParquetIORead", "other types than the table declares");
  }

  /** Each condition alone rules out one row group, all of whose pages are unreadable. */
  @Test
  public void sqlsConditionsSkipRowGroups() throws IOException {
    long day = 86_400_000;
    Path file =
        ParquetFiles.write(
            newFile("table"),
            """
            optional int32 items; optional double price; optional binary shop (STRING);
            optional int64 sold (TIMESTAMP(MILLIS, true)); optional int64 id;
            """,
            ParquetFiles.rowGroupsOf(1),
            List.of(
                row(2, 0.5, "b", day, 1L),
                row(9, 0.5, "b", day, 2L),
                row(2, 0.9, "b", day, 3L),
                row(2, 0.5, "z", day, 4L),
                row(2, 0.5, "b", 0L, 5L),
                row(2, 0.5, "b", 9 * day, 6L),
                row(2, 0.5, "b", day, null)));
    for (int rowGroup = 1; rowGroup < 7; rowGroup++) {
      for (int column = 0; column < 5; column++) {
        ParquetFiles.destroy(file, rowGroup, column);
      }
    }
    String query =
        """
        SELECT id FROM t WHERE items < 3 AND price BETWEEN 0.4 AND 0.6 AND shop IN ('a', 'b')
          AND sold >= DATE '1970-01-02' AND sold < TIMESTAMP '1970-01-03 00:00:00'
          AND id IS NOT NULL
        """;
    String columns = "items INT, price DOUBLE, shop VARCHAR, sold TIMESTAMP, id BIGINT";
    assertEquals(List.of("[1]"), valuesOf(Runs.onStreamBox(sql(query, columns, file)).outputs()));
  }

  @Test
  public void explainSaysWhyAReadStaysInJava() throws IOException {
    Path file = ParquetFiles.write(newFile("sale"), SALE_COLUMNS, row(1L, "a"));
    Runs.onStreamBox(
            pipeline ->
                pipeline
                    .apply("Read", read(SALE, file))
                    .apply(
                        MapElements.into(TypeDescriptors.strings())
                            .via((GenericRecord sale) -> Objects.toString(sale.get("shop")))))
        .assertPlanHasStep(
            "compiled", "Read", "not native, since Java code reads its Avro records");

    Schema withItems =
        SchemaBuilder.record("Sale")
            .fields()
            .name("items")
            .type()
            .array()
            .items()
            .intType()
            .noDefault()
            .endRecord();
    Path none = newFile("none*");
    Runs.onStreamBox(pipeline -> rows(pipeline, read(withItems, none)))
        .assertPlanHasStep(
            "compiled", "Read", "not native, since the field items is of type ARRAY");
  }
}
