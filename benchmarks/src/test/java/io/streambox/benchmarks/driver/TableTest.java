package io.streambox.benchmarks.driver;

import static org.junit.Assert.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.List;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Tests the Markdown and the JSON in which a benchmark's figures are published. */
public final class TableTest {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test
  public void printsAndStoresItsFiguresAndVerdicts() throws IOException {
    Table table = new Table("rates", "Rates", List.of("job", "rate", "ratio"));
    // A Spread is (median, min, max). Numbers are printed to three significant digits.
    table.add("sum", new Spread(0.012345, 0.01, 120.5), 1234.5);
    table.addTargetAtLeast("Mean", 99.94, 100);
    table.addTargetAtMost("Unknown", Double.NaN, 1);
    assertEquals(
        """
        | job | rate                | ratio |
        | --- | ---                 | ---   |
        | sum | 0.0123 (0.0100-121) | 1230  |
        Mean: 99.9, target at least 100  MISSED
        Unknown: -, target at most 1  MISSED
        """,
        table.toString());

    table.publish(Settings.parse(List.of(), /* availableCores= */ 1), folder.getRoot().toPath());
    JsonNode stored = new ObjectMapper().readTree(new File(folder.getRoot(), "rates.json"));
    assertEquals(0.012345, stored.at("/rows/0/1/median").asDouble(), 0);
    assertEquals("MISSED", stored.at("/targets/0/verdict").asText());
  }
}
