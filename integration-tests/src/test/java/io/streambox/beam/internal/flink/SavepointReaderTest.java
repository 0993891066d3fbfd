package io.streambox.beam.internal.flink;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.flink.SavepointReader.StoredOperator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Reads savepoints as a JobManager does in application mode. */
public class SavepointReaderTest {
  private static final Path STORED =
      Path.of("src/test/resources/snapshots/flink-sql-version-1/_metadata");

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private static List<StoredOperator> read(Path savepoint) {
    Configuration inJobManager = new Configuration().set(DeploymentOptions.TARGET, "embedded");
    return SavepointReader.read(
        savepoint.toString(), () -> new StreamExecutionEnvironment(inJobManager));
  }

  /** Copies the stored savepoint, whose bytes {@code edit} gets as characters. */
  private Path copy(UnaryOperator<String> edit) throws IOException {
    Path savepoint = folder.newFolder().toPath();
    String edited = edit.apply(Files.readString(STORED, ISO_8859_1));
    Files.writeString(savepoint.resolve("_metadata"), edited, ISO_8859_1);
    return savepoint;
  }

  private static void assertIsRefused(Path savepoint) {
    String refusal =
        assertThrows(IllegalArgumentException.class, () -> read(savepoint)).getMessage();
    assertTrue(refusal, refusal.contains(savepoint + " is damaged"));
  }

  @Test
  public void anIntactSavepointHasOperators() throws IOException {
    assertFalse(read(copy(bytes -> bytes)).isEmpty());
  }

  @Test
  public void aDeletedSavepointIsLeftToFlink() {
    assertEquals(List.of(), read(folder.getRoot().toPath().resolve("deleted")));
  }

  @Test
  public void truncatedMetadataIsRefused() throws IOException {
    assertIsRefused(copy(bytes -> bytes.substring(0, bytes.length() / 2)));
  }

  @Test
  public void damagedOperatorStateIsRefused() throws IOException {
    assertIsRefused(copy(bytes -> bytes.replace("SerializerSnapshot", "SerializerSnapsh0t")));
  }
}
