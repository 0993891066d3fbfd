package io.streambox.beam.internal.flink;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.snapshot.StoredSnapshot;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.junit.Test;

public class SavepointSchemasTest {
  private static final Path STORED =
      Path.of("../../integration-tests/src/test/resources/snapshots");

  private static List<String> schemasAt(Path savepoint) {
    Configuration config =
        new Configuration()
            .set(StateRecoveryOptions.SAVEPOINT_PATH, FlinkSettings.asUri(savepoint.toString()));
    return SavepointSchemas.read(config).stream()
        .map(schema -> new String(schema, StandardCharsets.ISO_8859_1))
        .toList();
  }

  @Test
  public void eachStoredVersionHasSchemasForItsSourceAndItsGroupings() {
    for (int version = 1; version <= StoredSnapshot.VERSION; version++) {
      List<String> schemas = schemasAt(STORED.resolve("flink-version-" + version));
      assertTrue(schemas.stream().anyMatch(schema -> schema.contains("Read")));
      assertTrue(schemas.stream().filter(schema -> schema.contains("windowing")).count() > 1);
    }
  }

  @Test
  public void aSavepointThatTheClientCannotReadGivesNoSchemas() {
    assertEquals(List.of(), schemasAt(STORED.resolve("absent")));
  }

  @Test
  public void aJobWithoutASavepointHasNoSchemas() {
    assertEquals(List.of(), SavepointSchemas.read(new Configuration()));
  }
}
