package io.streambox.benchmarks.nexmark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.jobs.WorkloadJob;
import java.util.List;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

@RunWith(Parameterized.class)
public final class NexmarkJobSuite {
  @Parameterized.Parameter public String query;

  @Parameterized.Parameters(name = "{0}")
  public static List<String> queries() {
    return NexmarkQueries.NAMES.stream().filter(NexmarkQueries::isDeterministic).toList();
  }

  @Test
  public void agreesWithTheDirectRunner() {
    Digest ours = digestOn("StreamBoxRunner");
    assertTrue(ours.results() > 0);
    assertEquals(digestOn("DirectRunner"), ours);
  }

  private Digest digestOn(String runner) {
    // Queries 2 and 3 keep so few events that they need more input to have any result.
    int events = List.of("q2", "q3").contains(query) ? 5_000 : 500;
    String[] flags = {"--runner=" + runner, "--workload=" + query, "--records=" + events};
    return NexmarkJob.run(WorkloadJob.parse(flags)).digest();
  }
}
