package io.streambox.benchmarks.jobs;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;

import io.streambox.benchmarks.source.Input;
import io.streambox.benchmarks.source.Timing;
import io.streambox.benchmarks.workloads.Workload;
import io.streambox.benchmarks.workloads.Workloads;
import java.util.List;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Each workload's results have the same digest (count and checksum) as those of its reference
 * implementation in plain Java. {@link RealWorkloadsSuite} has the workloads of real records.
 */
@RunWith(Parameterized.class)
public class WorkloadJobTest {
  private static final long SEED = 5;
  private static final long RECORDS = Long.getLong("streambox.records", 300);

  /** With fewer records, a join's two streams may have no key in common. */
  private static final long JOINED_RECORDS = 6_000;

  @Parameterized.Parameter public String name;

  @Parameterized.Parameters(name = "{0}")
  public static List<String> workloads() {
    List<String> inTheSuite = RealWorkloadsSuite.workloads();
    return Workloads.names().stream().filter(name -> !inTheSuite.contains(name)).toList();
  }

  @Test
  public void agreesWithTheReferenceOnTheDirectRunner() {
    long records = name.endsWith("join") ? JOINED_RECORDS : RECORDS;
    // The DirectRunner is quicker in batch, and the results are the same.
    check(new Input(SEED, records, Timing.USUAL), "--runner=DirectRunner", "--bounded");
  }

  @Test
  public void agreesOnStreamBoxOverSeveralWindows() {
    Input input =
        new Input(
            SEED,
            /* records= */ 22_000,
            new Timing(
                /* recordsPerWindow= */ 5_000,
                /* displacedPercent= */ 40,
                /* watermarkStepMillis= */ 1));
    check(input, "--runner=StreamBoxRunner");
    check(input, "--runner=StreamBoxRunner", "--bounded");
  }

  private void check(Input input, String... flags) {
    WorkloadJob.Options options =
        PipelineOptionsFactory.fromArgs(flags).as(WorkloadJob.Options.class);
    options.setVerify(false);
    options.setWorkload(name);
    options.setSeed(SEED);
    options.setRecords(input.records());
    options.setTiming(input.timing().toFlag());

    Measurement printed = Measurement.parse("a log line\n" + WorkloadJob.run(options) + "\n");

    Workload<?, ?> workload = Workloads.named(name);
    assertEquals(input.records(), printed.records());
    assertEquals(workload.expected(input), printed.digest());
    // Another seed must give another digest, or the check above would prove nothing.
    assertNotEquals(
        workload.expected(new Input(SEED + 1, input.records(), input.timing())), printed.digest());
  }
}
