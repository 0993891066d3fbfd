package io.streambox.tests.support;

import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.PackedRowCodec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.apache.beam.sdk.values.Row;

/** A {@code streambox-send} that sends some rows as soon as a job listens at its address. */
public final class RowSender implements AutoCloseable {
  public final String address;
  private final Path file = Files.createTempFile("rows", ".bin");
  private final Process process;

  public RowSender(List<Row> rows) throws IOException {
    this("shm://rows-" + UUID.randomUUID(), rows);
  }

  public RowSender(String address, List<Row> rows) throws IOException {
    this.address = address;
    PackedRowCodec codec = new PackedRowCodec(rows.get(0).getSchema());
    ByteSink bytes = new ByteSink();
    for (Row row : rows) {
      codec.write(row, bytes);
    }
    Files.write(file, bytes.toByteArray());
    Path program =
        Path.of(System.getProperty("streambox.dist", "../dist"), "bin", "streambox-send");
    // The sender waits for up to 600 s for the job to listen.
    process =
        new ProcessBuilder(program.toString(), address, file.toString(), "--patience=600")
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
  }

  @Override
  public void close() throws IOException {
    process.destroyForcibly();
    Files.delete(file);
  }
}
