package io.streambox.tests.scans;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.not;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.extensions.sql.impl.schema.BeamTableUtils;
import org.apache.beam.sdk.extensions.sql.meta.provider.text.TextTableProvider;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.io.csv.CsvIO;
import org.apache.beam.sdk.io.csv.CsvIOParse;
import org.apache.beam.sdk.io.csv.CsvIOParseResult;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.Schema.FieldType;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionList;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.apache.commons.csv.CSVFormat;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** CSV that the engine parses gives Beam's rows and Beam's errors. */
public class CsvScanTest {
  private static final int SEEDS = Integer.getInteger("streambox.rowSeeds", 1);

  private static final Schema TABLE =
      Schema.builder()
          .addNullableField("text", FieldType.STRING)
          .addNullableField("tiny", FieldType.BYTE)
          .addNullableField("small", FieldType.INT16)
          .addInt32Field("whole")
          .addNullableField("large", FieldType.INT64)
          .addNullableField("single", FieldType.FLOAT)
          .addDoubleField("real")
          .addNullableField("time", FieldType.DATETIME)
          .addStringField("last")
          .build();

  /**
   * The header has a column that the schema lacks, and the schema a field that the header lacks.
   */
  private static final String[] HEADER =
      "text,tiny,small,whole,large,single,real,time,last,flag,unused".split(",", -1);

  private static final Schema PARSED =
      Schema.builder()
          .addBooleanField("flag")
          .addNullableField("absent", FieldType.INT64)
          .addFields(TABLE.getFields())
          .build();

  private static final List<String> ODD_CELLS =
      List.of(
          """
          | |NULL|\\N|"NULL"|""|"|"a""b"|a"b|"a"b|"a" | "a"|"a,b"|a,b|a\\,b|#a|é|\u2003a\u2003|a\ufffeb|\
          \ufeff1|+1|-0|+-1|007|128|-32769|2147483648|9223372036854775807|-9223372036854775809|1.|.5|.|\
          1e|1E+3|1e39|1e-46|4.9e-324|2e-324|1e309|1.00000017881393421514957253748434595763683319091796875|\
          1f|0x1p3|NaN|nan|-Infinity|inf|1_0| 1|1\t|\u0661|"1"|TRUE|truee|2020-02-30|2020-01-01|2020|\
          2020-01-01 00:00:00|2020-01-01T23:59:60Z|1969-12-31T23:59:59.9999-0130"""
              .split("\\|", -1));

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  /** Returns lines of which about half have an odd cell. */
  private static List<String> randomLines(Random random, int cells, char delimiter) {
    List<String> lines = new ArrayList<>(List.of("", " "));
    while (lines.size() < 1500) {
      Stream<Object> plain =
          Stream.of(
              "t" + random.nextInt(9),
              (byte) random.nextInt(),
              (short) random.nextInt(),
              random.nextInt(),
              random.nextLong(),
              Float.intBitsToFloat(random.nextInt()),
              Double.longBitsToDouble(random.nextLong()),
              "2021-03-04T05:06:07.0%dZ".formatted(random.nextInt(99)),
              "l",
              random.nextBoolean(),
              "u");
      List<String> line = new ArrayList<>(plain.limit(cells).map(Object::toString).toList());
      if (random.nextBoolean()) {
        line.set(random.nextInt(cells), ODD_CELLS.get(random.nextInt(ODD_CELLS.size())));
      }
      lines.add(String.join(String.valueOf(delimiter), line));
    }
    return lines;
  }

  /** Writes a byte-order mark, every kind of line break, and some bytes that are not UTF-8. */
  private Path write(List<String> lines, Random random) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    bytes.writeBytes("\ufeff".getBytes(StandardCharsets.UTF_8));
    for (String line : lines) {
      bytes.writeBytes(
          line.getBytes(
              random.nextBoolean() ? StandardCharsets.UTF_8 : StandardCharsets.ISO_8859_1));
      bytes.writeBytes(
          List.of("\n", "\r\n", "\r").get(random.nextInt(3)).getBytes(StandardCharsets.UTF_8));
    }
    return Files.write(folder.newFile().toPath(), bytes.toByteArray());
  }

  private static PCollection<String> describe(String name, PCollection<Row> rows) {
    return rows.apply(
        name, MapElements.into(TypeDescriptors.strings()).via(row -> "row " + row.getValues()));
  }

  private static Function<Pipeline, PCollection<String>> rowsAndErrors(
      Path file, CsvIOParse<Row> parse) {
    return pipeline -> {
      CsvIOParseResult<Row> result =
          pipeline.apply(TextIO.read().from(file.toString())).apply("Parse", parse);
      PCollection<String> errors =
          result
              .getErrors()
              .apply(
                  MapElements.into(TypeDescriptors.strings())
                      .via(error -> "error " + error.getCsvRecord() + ": " + error.getMessage()));
      return PCollectionList.of(errors)
          .and(describe("All", result.getOutput()))
          .and(describe("Some", result.getOutput().apply(Select.fieldNames("real", "text"))))
          .apply(Flatten.pCollections());
    };
  }

  private static CsvIOParse<Row> parser(CSVFormat format) {
    return CsvIO.parseRows(PARSED, format.withHeader(HEADER).withAllowDuplicateHeaderNames(false));
  }

  @Test
  public void csvIoGivesBeamsRowsAndErrors() throws IOException {
    List<CSVFormat> formats =
        List.of(
            CSVFormat.DEFAULT,
            CSVFormat.TDF.withNullString("NULL").withCommentMarker('#'),
            CSVFormat.RFC4180.withQuote(null).withEscape('\\').withTrim().withNullString(""));
    for (int seed = 0; seed < SEEDS; seed++) {
      Random random = new Random(seed);
      for (CSVFormat format : formats) {
        List<String> lines = randomLines(random, HEADER.length, format.getDelimiter());
        lines.add(0, String.join(String.valueOf(format.getDelimiter()), HEADER));
        Path file = write(lines, random);
        // A field that the user's code parses keeps the whole transform in Java.
        CsvIOParse<Row> inJava = parser(format).withCustomRecordParsing("last", cell -> cell);
        assertEquals(
            Runs.onStreamBox(rowsAndErrors(file, inJava))
                .assertPlanHasStep("compiled", "Parse", "not native, since the user's code parses")
                .outputs()
                .described(),
            Runs.onStreamBox(rowsAndErrors(file, parser(format)))
                .assertPlanHasStep("native", "Parse", "parses CSV for flag, absent, text")
                .assertPlanHasStep("compiled", "Parse", "writes blocks of lines")
                .outputs()
                .described());
      }
    }
  }

  /** A bad line would fail a table's job, so this leaves out those that Beam refuses. */
  @Test
  public void everyDialectOfSqlsTablesGivesBeamsRows() {
    for (int seed = 0; seed < SEEDS; seed++) {
      for (CSVFormat.Predefined dialect : CSVFormat.Predefined.values()) {
        CSVFormat format = dialect.getFormat();
        List<String> lines =
            randomLines(new Random(seed), TABLE.getFieldCount(), format.getDelimiter());
        lines.add(lines.get(2) + "\n" + lines.get(3));
        List<String> accepted = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        for (String line : lines) {
          if (addRowsOf(line, format, expected)) {
            accepted.add(line);
          }
        }
        Outputs<String> outputs =
            Runs.onStreamBox(
                    pipeline ->
                        describe(
                            "Describe",
                            pipeline
                                .apply(Create.of(accepted).withCoder(StringUtf8Coder.of()))
                                .apply("Parse", new TextTableProvider.CsvToRow(TABLE, format))))
                .assertPlanHasStep("native", "Parse", "parses CSV")
                .outputs();
        assertEquals(
            dialect.name(),
            expected.stream().sorted().toList(),
            outputs.values().stream().sorted().toList());
        assertTrue(dialect.name(), expected.size() > 700);
      }
    }
  }

  /** Returns false if Beam refuses the line. */
  private static boolean addRowsOf(String line, CSVFormat format, List<String> rows) {
    try {
      BeamTableUtils.csvLines2BeamRows(format, line, TABLE)
          .forEach(row -> rows.add("row " + row.getValues()));
      return true;
    } catch (RuntimeException refused) {
      return false;
    }
  }

  private Function<Pipeline, PCollection<Row>> query(String columns, String text)
      throws IOException {
    Path file = Files.writeString(folder.newFile().toPath(), text);
    return pipeline ->
        pipeline.apply(
            SqlTransform.query("SELECT shop FROM t WHERE id > 1")
                .withDdlString(
                    "CREATE EXTERNAL TABLE t (%s) TYPE text LOCATION '%s'"
                        .formatted(columns, file)));
  }

  @Test
  public void aQueryReadsATable() throws IOException {
    var query =
        query("id INT, shop VARCHAR", "\ufeff1,a\r\n\r\n2,\"b,\"\"c\"\"\"\r\n,d\r\n3,\"e\" ");
    Runs.Run<Row> run =
        Runs.onStreamBox(query).assertPlanHasStep("native", "csvToRow", "parses CSV");
    assertEquals(Runs.onDirectRunner(query).described(), run.outputs().described());
    assertEquals(2, run.outputs().values().size());
  }

  @Test
  public void aBadLineFailsAQueryWithBeamsError() throws IOException {
    var query = query("id INT, shop VARCHAR", "1,a\n2,b,c\n");
    assertThat(
        assertThrows(RuntimeException.class, () -> Runs.onStreamBox(query)).getMessage(),
        containsString("Expect 2 fields, but actually 3"));
  }

  @Test
  public void aTypeThatTheEngineLacksStaysInJava() throws IOException {
    Runs.Run<Row> run = Runs.onStreamBox(query("id INT, shop VARCHAR, price DECIMAL", ""));
    run.assertPlanHasStep("compiled", "csvToRow", "cannot parse the DECIMAL field 'price'");
    assertThat(run.plan(), not(containsString("parses CSV")));
  }
}
