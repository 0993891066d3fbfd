package io.streambox.tests.parity;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.parquet.avro.AvroParquetReader;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.hadoop.ParquetReader;
import org.apache.parquet.io.LocalInputFile;

/** Reads what a job wrote, without Beam. */
final class OutputFiles {
  private static final Pattern SHARD = Pattern.compile("-\\d+-of-\\d+");

  interface Format {
    List<String> read(Path file) throws IOException;
  }

  private OutputFiles() {}

  /** The names of the files in order, without the hidden ones. */
  static List<String> names(Path folder) throws IOException {
    return entries(folder).stream().filter(name -> !name.startsWith(".")).toList();
  }

  /** Returns the hidden names, which include those of Beam's temporary folders. */
  static List<String> hiddenNames(Path folder) throws IOException {
    return entries(folder).stream().filter(name -> name.startsWith(".")).toList();
  }

  private static List<String> entries(Path folder) throws IOException {
    if (!Files.exists(folder)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.map(entry -> entry.getFileName().toString()).sorted().toList();
    }
  }

  /**
   * Removes the shard from a file's name. What is left names the destination, window and pane, on
   * which all runners must agree.
   */
  static String withoutShard(String name) {
    return SHARD.matcher(name).replaceFirst("");
  }

  /** Returns every record, each prefixed with its file's name {@link #withoutShard} and a tab. */
  static List<String> records(Path folder, Format format) throws IOException {
    List<String> records = new ArrayList<>();
    for (String name : names(folder)) {
      for (String record : format.read(folder.resolve(name))) {
        records.add(withoutShard(name) + "\t" + record);
      }
    }
    return records;
  }

  static String withoutName(String record) {
    return record.substring(record.indexOf('\t') + 1);
  }

  static String withoutPane(String record) {
    return record.replaceFirst("-pane-[^\t]*", "");
  }

  static List<String> lines(Path file) throws IOException {
    return Files.readAllLines(file);
  }

  static List<String> gzippedLines(Path file) throws IOException {
    try (BufferedReader reader =
        new BufferedReader(
            new InputStreamReader(new GZIPInputStream(Files.newInputStream(file)), UTF_8))) {
      return reader.lines().toList();
    }
  }

  static List<String> avro(Path file) throws IOException {
    List<String> records = new ArrayList<>();
    try (DataFileReader<GenericRecord> reader =
        new DataFileReader<>(file.toFile(), new GenericDatumReader<>())) {
      reader.forEach(record -> records.add(record.toString()));
    }
    return records;
  }

  static List<String> parquet(Path file) throws IOException {
    List<String> records = new ArrayList<>();
    try (ParquetReader<GenericRecord> reader =
        AvroParquetReader.genericRecordReader(
            new LocalInputFile(file), new PlainParquetConfiguration())) {
      for (GenericRecord record; (record = reader.read()) != null; ) {
        records.add(record.toString());
      }
    }
    return records;
  }

  /** A record is a length, a checksum, the data and another checksum. */
  static List<String> tfRecords(Path file) throws IOException {
    List<String> records = new ArrayList<>();
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
    while (bytes.hasRemaining()) {
      byte[] data = new byte[Math.toIntExact(bytes.getLong())];
      bytes.position(bytes.position() + Integer.BYTES).get(data);
      bytes.position(bytes.position() + Integer.BYTES);
      records.add(new String(data, UTF_8));
    }
    return records;
  }
}
