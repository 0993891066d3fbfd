package io.streambox.benchmarks.driver;

import com.fasterxml.jackson.databind.JsonNode;
import io.streambox.benchmarks.check.SharedFolder;
import io.streambox.benchmarks.jobs.ClusterJob;
import io.streambox.benchmarks.jobs.Measurement;
import io.streambox.benchmarks.source.Timing;
import io.streambox.benchmarks.workloads.Workloads;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The streaming workloads on one Flink cluster, with StreamBox's operators and with Beam's. */
final class ClusterSuite implements Suite {
  static final List<String> WORKLOADS =
      List.of("ysb", "wordcount", "sum", "median", "sessions", "stateful");

  /**
   * The length of StreamBox's first run, in windows. A {@link RunSizer} repeats a run that is too
   * short on a longer stream. That is costly here, because each run ships and compiles its classes
   * again, so these lengths are chosen to be long enough already.
   */
  private static final Map<String, Integer> FIRST_WINDOWS =
      Map.of("ysb", 250, "wordcount", 70, "sum", 110, "median", 60, "sessions", 16, "stateful", 12);

  /** The target for the geometric mean of StreamBox's rates over the Flink runner's. */
  private static final double MIN_RATIO = 10;

  private static final String ROW = "%-10s %-22s %-22s %7s %12s %12s%n";

  private record Result(Spread millionsPerSecond, double shuffledBytesPerRecord) {}

  @Override
  public void run(Settings settings, Launcher launcher) {
    List<String> workloads = WORKLOADS.stream().filter(settings.workloads()::contains).toList();
    if (workloads.isEmpty()) {
      throw new UsageException("this suite's workloads are " + String.join(", ", WORKLOADS));
    }
    List<String> rows = new ArrayList<>();
    double logSum = 0;
    try (LocalCluster cluster = new LocalCluster(launcher.module(), /* slotsEach= */ 1)) {
      for (String workload : workloads) {
        Result ours = measure(cluster, launcher, Runner.STREAMBOX, workload, settings);
        Result theirs = measure(cluster, launcher, Runner.FLINK, workload, settings);
        double ratio = ours.millionsPerSecond.median() / theirs.millionsPerSecond.median();
        logSum += Math.log(ratio);
        rows.add(
            ROW.formatted(
                workload,
                ours.millionsPerSecond,
                theirs.millionsPerSecond,
                "%.1f".formatted(ratio),
                "%.2f".formatted(ours.shuffledBytesPerRecord),
                "%.2f".formatted(theirs.shuffledBytesPerRecord)));
      }
    }
    double mean = Math.exp(logSum / rows.size());
    System.out.printf(
        "%nTwo TaskManagers of one slot; M records/s: median (min-max) of %d runs; bytes shuffled a record%n"
            + ROW,
        settings.rounds(),
        "workload",
        Runner.STREAMBOX,
        Runner.FLINK,
        "ratio",
        "our bytes",
        "their bytes");
    rows.forEach(System.out::print);
    System.out.printf(
        "Geometric mean %.1fx, target %.0fx  %s%n", mean, MIN_RATIO, Verdict.of(mean >= MIN_RATIO));
  }

  private static Result measure(
      LocalCluster cluster, Launcher launcher, Runner runner, String workload, Settings settings) {
    RunSizer sizer =
        new RunSizer(
            settings.seconds(),
            runner == Runner.STREAMBOX ? FIRST_WINDOWS.getOrDefault(workload, 1) : 1,
            Timing.USUAL.recordsPerWindow());
    List<Measurement> runs = new ArrayList<>();
    while (runs.size() < settings.rounds()) {
      runs.add(sizer.measure(records -> runOnce(cluster, launcher, runner, workload, records)));
    }
    double bytes = 0;
    for (JsonNode vertex : cluster.get("jobs/" + cluster.newestJob()).path("vertices")) {
      bytes += vertex.path("metrics").path("read-bytes").asDouble();
    }
    return new Result(
        Spread.of(runs, run -> run.recordsPerSecond() / 1e6),
        bytes / runs.get(runs.size() - 1).records());
  }

  private static Measurement runOnce(
      LocalCluster cluster, Launcher launcher, Runner runner, String workload, long records) {
    try (ScratchFolder scratch = ScratchFolder.make()) {
      launcher
          .forCluster(/* parallelism= */ 2)
          .run(
              runner,
              List.of("-XX:TieredStopAtLevel=1"),
              ClusterJob.class,
              List.of(
                  "--flinkMaster=" + cluster.address,
                  "--workloads=" + workload,
                  "--records=" + records,
                  "--folder=" + scratch.path()));
      SharedFolder folder = ClusterJob.folderOf(scratch.path(), workload);
      Measurement run = new Measurement(records, folder.seconds(), folder.takeDigest());
      run.digest()
          .verify(
              Workloads.named(workload).expected(ClusterJob.inputOf(records)),
              workload + " on " + runner);
      CheckedRuns.logCorrect(workload, runner.toString(), run);
      return run;
    }
  }
}
