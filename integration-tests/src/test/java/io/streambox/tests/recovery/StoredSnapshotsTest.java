package io.streambox.tests.recovery;

import static org.junit.Assert.assertEquals;

import io.streambox.beam.internal.snapshot.StoredSnapshot;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Savepoints that earlier builds wrote, of every kind of node, restore and give exactly the results
 * that remained. docs/dev/testing.md says how to store those of a new version of the format.
 */
@RunWith(Parameterized.class)
public class StoredSnapshotsTest {
  private static final Path STORED = Path.of("src/test/resources/snapshots");

  record Case(StoredJob job, int version) {
    @Override
    public String toString() {
      return job.name() + " version " + version;
    }
  }

  @Rule public final Timeout timeout = Timeout.seconds(120);

  @Parameterized.Parameter public Case tested;

  @Parameterized.Parameters(name = "{0}")
  public static List<Case> cases() {
    List<Case> cases = new ArrayList<>();
    for (StoredJob job : StoredJob.all()) {
      for (int version = job.firstVersion(); version <= StoredSnapshot.VERSION; version++) {
        cases.add(new Case(job, version));
      }
    }
    return cases;
  }

  @After
  public void dropTheResultsOfAFailedJob() {
    Results.take();
  }

  @Test
  public void restoresAndGivesTheRemainingResults() throws Exception {
    StoredJob job = tested.job();
    List<String> expected = Files.readAllLines(job.remainingResults(STORED, tested.version()));
    List<String> actual = job.resume(job.savepoint(STORED, tested.version()));
    assertEquals(
        "Missing " + surplus(expected, actual) + ", and extra " + surplus(actual, expected),
        expected,
        actual);
  }

  private static List<String> surplus(List<String> lines, List<String> others) {
    List<String> surplus = new ArrayList<>(lines);
    others.forEach(surplus::remove);
    return surplus;
  }
}
