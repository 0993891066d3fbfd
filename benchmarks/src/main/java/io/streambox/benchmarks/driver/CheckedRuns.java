package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.jobs.Measurement;
import io.streambox.benchmarks.jobs.WorkloadJob;
import io.streambox.benchmarks.workloads.Workload;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Runs workloads, and returns no measurement whose output was wrong. The reference is computed
 * here, after the job's JVM has gone, so it needs none of that heap and later rounds reuse it.
 */
final class CheckedRuns {
  private static final long SEED = 1;

  private record Input(String workload, long records) {}

  private final Launcher launcher;
  private final Map<Input, Digest> expected = new HashMap<>();

  CheckedRuns(Launcher launcher) {
    this.launcher = launcher;
  }

  Measurement run(
      Workload<?, ?> workload,
      Runner runner,
      List<String> jvmFlags,
      long records,
      String... jobFlags) {
    List<String> flags = new ArrayList<>(List.of(jobFlags));
    Collections.addAll(
        flags,
        "--workload=" + workload.name(),
        "--records=" + records,
        "--seed=" + SEED,
        "--verify=false");
    System.err.printf("  %-10s %-10s %,14d records", workload.name(), runner, records);
    try {
      Measurement measurement =
          Measurement.parse(launcher.run(runner, jvmFlags, WorkloadJob.class, flags).output());
      System.err.printf(
          " %6.1f s %8.2f M/s", measurement.seconds(), measurement.recordsPerSecond() / 1e6);
      Digest reference =
          expected.computeIfAbsent(
              new Input(workload.name(), records), unused -> workload.expected(SEED, records));
      measurement.digest().verify(reference, workload.name() + " on " + runner);
      System.err.print("  output correct");
      return measurement;
    } finally {
      System.err.println();
    }
  }
}
