package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.jobs.Measurement;
import io.streambox.benchmarks.workloads.Workload;
import java.util.ArrayList;
import java.util.List;

/** Records a second on StreamBox and on Flink, interleaved so that drift falls on both. */
final class Throughput {
  /** A workload, and how many times Flink's rate StreamBox should reach on it. */
  record Goal(Workload<?, ?> workload, int ratio) {}

  static final List<String> JVM_FLAGS =
      List.of("-Xms2g", "-Xmx2g", "-XX:+AlwaysPreTouch", "-XX:+UseParallelGC");
  private static final String ROW = "%-10s %-24s %-20s %-12s %7s %7s  %s%n";

  private final CheckedRuns runs;
  private final Settings settings;

  Throughput(CheckedRuns runs, Settings settings) {
    this.runs = runs;
    this.settings = settings;
  }

  void report(List<Goal> goals) {
    List<Contest> contests = goals.stream().map(Contest::new).toList();
    for (int round = 1; round <= settings.rounds(); round++) {
      System.err.printf(
          "Throughput, round %d of %d; a run under %d s only sizes the next%n",
          round, settings.rounds(), settings.seconds());
      contests.forEach(Contest::playRound);
    }
    System.out.printf(
        "%nThroughput on generated records in M/s: median (min-max) of %d runs, outputs checked%n",
        settings.rounds());
    System.out.println("JVM flags: " + String.join(" ", JVM_FLAGS));
    System.out.printf(
        ROW, "workload", Runner.STREAMBOX, Runner.FLINK, "cores busy", "ratio", "target", "");
    contests.forEach(Contest::printRow);
  }

  /** One workload on both runners. */
  private final class Contest {
    private final Goal goal;
    private final Series streambox;
    private final Series flink;

    Contest(Goal goal) {
      this.goal = goal;
      this.streambox = new Series(goal.workload(), Runner.STREAMBOX);
      this.flink = new Series(goal.workload(), Runner.FLINK);
    }

    void playRound() {
      streambox.addRun();
      flink.addRun();
    }

    void printRow() {
      double ratio = streambox.millionsPerSecond().median() / flink.millionsPerSecond().median();
      System.out.printf(
          ROW,
          goal.workload().name(),
          streambox.millionsPerSecond(),
          flink.millionsPerSecond(),
          "%.1f / %.1f".formatted(streambox.busyCores(), flink.busyCores()),
          "%.1fx".formatted(ratio),
          goal.ratio() + "x",
          Verdict.of(ratio >= goal.ratio()));
    }
  }

  /** One workload on one runner, over the rounds. */
  private final class Series {
    private final Workload<?, ?> workload;
    private final Runner runner;
    private final RunSizer sizer = new RunSizer(settings.seconds());
    private final List<Measurement> rounds = new ArrayList<>();

    Series(Workload<?, ?> workload, Runner runner) {
      this.workload = workload;
      this.runner = runner;
    }

    void addRun() {
      rounds.add(sizer.measure(records -> runs.run(workload, runner, JVM_FLAGS, records)));
    }

    Spread millionsPerSecond() {
      return Spread.of(rounds, run -> run.recordsPerSecond() / 1e6);
    }

    double busyCores() {
      return Spread.of(rounds, Measurement::busyCores).median();
    }
  }
}
