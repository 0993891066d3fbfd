package io.streambox.tests.scans;

import static io.streambox.tests.scans.ParquetFiles.row;

import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.stream.LongStream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.extensions.avro.schemas.utils.AvroUtils;
import org.apache.beam.sdk.io.parquet.ParquetIO;
import org.apache.beam.sdk.schemas.Schema.FieldType;
import org.apache.beam.sdk.schemas.transforms.Convert;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.rules.TemporaryFolder;

/** The files and pipelines that the tests of Parquet scans share. */
public abstract class ParquetScanFixture {
  static final String EVERY_COLUMN =
      """
      required int64 id; optional boolean flag; optional int32 small; optional int64 large;
      optional float single; optional double real; optional int32 day (DATE);
      optional int64 time (TIMESTAMP(MILLIS, true)); optional binary text (STRING);
      required binary word (STRING); optional binary bytes;
      """;
  static final Schema EVERY_FIELD =
      AvroUtils.toAvroSchema(
          org.apache.beam.sdk.schemas.Schema.builder()
              .addInt64Field("id")
              .addNullableField("flag", FieldType.BOOLEAN)
              .addNullableField("small", FieldType.INT32)
              .addNullableField("large", FieldType.INT64)
              .addNullableField("single", FieldType.FLOAT)
              .addNullableField("real", FieldType.DOUBLE)
              .addNullableField("day", FieldType.DATETIME)
              .addNullableField("time", FieldType.DATETIME)
              .addNullableField("text", FieldType.STRING)
              .addStringField("word")
              .addNullableField("bytes", FieldType.BYTES)
              .build());

  static final String SALE_COLUMNS = "required int64 id; optional binary shop (STRING);";
  static final Schema SALE =
      SchemaBuilder.record("Sale").fields().requiredLong("id").optionalString("shop").endRecord();

  /** The bytes at the limits of each part of a UTF-8 sequence. */
  private static final int[] UTF8_BYTES = {
    0, 'a', 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc2, 0xdf, 0xe0, 0xed, 0xef, 0xf0,
    0xf4, 0xf5
  };

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  /** The scan logs each file that it leaves to Beam's reader. */
  private final Logger scanLog = Logger.getLogger("io.streambox.beam.internal.parquet");

  final List<String> filesReadByJava = new CopyOnWriteArrayList<>();
  private final Handler logHandler =
      new Handler() {
        @Override
        public void publish(LogRecord record) {
          filesReadByJava.add(record.getMessage());
        }

        @Override
        public void flush() {}

        @Override
        public void close() {}
      };

  @Before
  public void listen() {
    scanLog.addHandler(logHandler);
  }

  @After
  public void stopListening() {
    scanLog.removeHandler(logHandler);
  }

  Path newFile(String name) throws IOException {
    Path file = folder.getRoot().toPath().resolve(name);
    Files.createDirectories(file.getParent());
    return file;
  }

  static ParquetIO.Read read(Schema schema, Object pattern) {
    return ParquetIO.read(schema).withBeamSchemas(true).from(pattern.toString());
  }

  /** A configuration, even an empty one, keeps a read in Java. */
  static ParquetIO.Read inJava(ParquetIO.Read read) {
    return read.withConfiguration(Map.of());
  }

  static PCollection<Row> rows(Pipeline pipeline, ParquetIO.Read read) {
    return pipeline.apply("Read", read).apply(Convert.toRows());
  }

  /** Describes each row with its metadata, in sorted lines. */
  static List<String> described(Outputs<Row> outputs) {
    return outputs.elements().stream()
        .map(
            element ->
                Arrays.deepToString(element.getValue().getValues().toArray())
                    + List.of(element.getTimestamp(), element.getWindow(), element.getPaneInfo()))
        .sorted()
        .toList();
  }

  static List<String> withBeamsReader(
      ParquetIO.Read read, Function<PCollection<Row>, PCollection<Row>> query) {
    return described(
        Runs.onStreamBox(pipeline -> query.apply(rows(pipeline, inJava(read))))
            .assertPlanHasStep("compiled", "Read", "not native, since it has a Hadoop")
            .outputs());
  }

  static List<String> withScan(
      ParquetIO.Read read, Function<PCollection<Row>, PCollection<Row>> query, String... flags) {
    return described(
        Runs.onStreamBox(pipeline -> query.apply(rows(pipeline, read)), flags)
            .assertPlanHasStep("native", "Read", "decodes")
            .outputs());
  }

  static Object[] randomRow(long id, Random random, double nulls, int distinct) {
    // Values are drawn from their own generator, so that they repeat.
    Random values = new Random(random.nextInt(distinct) * 0x9e3779b97f4a7c15L);
    byte[] bytes = new byte[values.nextInt(12)];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) UTF8_BYTES[values.nextInt(UTF8_BYTES.length)];
    }
    double[] reals = {Double.NaN, -0.0, Double.NEGATIVE_INFINITY, Double.MIN_VALUE, id, -1.5};
    Object[] row =
        row(
            id,
            values.nextBoolean(),
            values.nextInt(),
            values.nextBoolean() ? values.nextLong() : Long.MIN_VALUE,
            (float) reals[values.nextInt(reals.length)],
            reals[values.nextInt(reals.length)],
            values.nextInt(),
            values.nextLong() >> values.nextInt(64),
            bytes,
            "é".repeat(values.nextInt(3)) + values.nextInt(1000),
            bytes);
    for (int column = 1; column < row.length; column++) {
      if (column != 9 && random.nextDouble() < nulls) {
        row[column] = null;
      }
    }
    return row;
  }

  /** Writes files in every layout, and returns their pattern. */
  String writeVariedFiles(int seed, int files, int maxRows) throws IOException {
    Random random = new Random(seed);
    for (int number = 0; number < files; number++) {
      double nulls = new double[] {0, 0.001, 0.3, 1}[random.nextInt(4)];
      int distinct = 1 << random.nextInt(14);
      List<Object[]> rows =
          LongStream.range(0, random.nextInt(maxRows))
              .mapToObj(id -> randomRow(id, random, nulls, distinct))
              .toList();
      ParquetFiles.write(
          newFile(seed + "/" + number), EVERY_COLUMN, ParquetFiles.varied(number, random), rows);
    }
    return newFile(seed + "/*").toString();
  }

  static List<Object[]> sales(long firstId, long endId) {
    return LongStream.range(firstId, endId).mapToObj(id -> row(id, "shop " + id % 3)).toList();
  }

  Path writeSales(int count, ParquetFiles.Layout layout) throws IOException {
    return ParquetFiles.write(newFile("sales"), SALE_COLUMNS, layout, sales(0, count));
  }

  static List<String> valuesOf(Outputs<Row> outputs) {
    return outputs.values().stream().map(row -> row.getValues().toString()).sorted().toList();
  }
}
