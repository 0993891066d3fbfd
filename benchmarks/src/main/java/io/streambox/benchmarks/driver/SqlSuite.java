package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.jobs.Measurement;
import io.streambox.benchmarks.workloads.Workload;
import io.streambox.benchmarks.workloads.Workloads;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Benchmarks Beam SQL and schema transforms, which run as native plans. A job whose plan leaves a
 * step of its query in Java fails. The jobs are in the module {@code benchmarks/sql}.
 */
final class SqlSuite implements Suite {
  /** A workload, and how many times a peer's rate StreamBox should reach on it. */
  private record Goal(String workload, Runner peer, int ratio) {}

  private static final List<Goal> GOALS =
      List.of(
          new Goal("sqlaggregate", Runner.FLINK_SQL, 3),
          new Goal("sqljoin", Runner.FLINK_SQL, 3),
          new Goal("sqljoin", Runner.FLINK, 150),
          new Goal("schemajoin", Runner.FLINK, 150),
          new Goal("json", Runner.FLINK, 50));

  static final List<String> WORKLOADS = GOALS.stream().map(Goal::workload).distinct().toList();

  /**
   * Flink holds the watermark back until a bundle ends, and its limit on a bundle's time alone can
   * leave windows open for many seconds.
   */
  private static final Map<String, String[]> FLINK_FLAGS =
      Map.of("json", new String[] {"--maxBundleSize=50000"});

  private static final String TITLE = "SQL and schema transforms in streaming";
  private static final String UNIT = "M records/s";

  @Override
  public void run(Settings settings, Launcher launcher) {
    Experiments experiments = new Experiments(settings, launcher.withSubmodule("sql"));
    experiments.runIfRequested(
        "throughput", () -> settings.isAlone() ? alone(experiments) : againstPeers(experiments));
    experiments.runIfRequested("tpch", () -> new Tpch(experiments).measure());
    experiments.runIfRequested("fused", () -> new FusedLoop(experiments).measure());
  }

  private static Table alone(Experiments experiments) {
    WithoutFlink comparison = new WithoutFlink(experiments, "sql", TITLE, UNIT, Series::rate);
    comparison.measure(experiments.requestedNames(WORKLOADS), SqlSuite::onStreamBox);
    return comparison.table();
  }

  private static Table againstPeers(Experiments experiments) {
    Table table =
        Table.withCosts(
            "sql",
            TITLE + ", in " + UNIT,
            "workload and peer",
            "StreamBox",
            "peer",
            "ratio",
            "target",
            "",
            "Flink's windows");
    table.chart(UNIT, List.of("peer", "StreamBox"));
    experiments
        .runRounds(
            experiments.requestedNames(WORKLOADS),
            name ->
                Stream.concat(
                        Stream.of(onStreamBox(experiments, name)),
                        goalsOf(name).stream().map(goal -> onPeer(experiments, goal)))
                    .toList())
        .forEach(
            (name, series) -> {
              List<Goal> goals = goalsOf(name);
              for (int i = 0; i < goals.size(); i++) {
                addRow(table, goals.get(i), series.get(0), series.get(1 + i));
              }
            });
    return table;
  }

  private static List<Goal> goalsOf(String workload) {
    return GOALS.stream().filter(goal -> goal.workload.equals(workload)).toList();
  }

  private static Series onStreamBox(Experiments build, String workload) {
    return build.runs.nativeSeries(build.warm(Trial.onStreamBox(Workloads.named(workload))));
  }

  private static Series onPeer(Experiments experiments, Goal goal) {
    Workload<?, ?> workload = Workloads.named(goal.workload);
    Trial trial =
        experiments.warm(
            goal.peer == Runner.FLINK
                ? Trial.streamingOnFlink(workload)
                    .withFlags(FLINK_FLAGS.getOrDefault(goal.workload, new String[0]))
                : new Trial(workload, goal.peer));
    return new Series(
        () -> {
          Measurement run = experiments.runs.run(trial);
          CheckedRuns.requireTimedLongEnough(
              run, experiments.settings.seconds(), goal.workload + " on " + goal.peer);
          return run;
        });
  }

  private static void addRow(Table table, Goal goal, Series ours, Series peer) {
    double ratio = ours.rateRatioTo(peer);
    table.addWithCosts(
        ours,
        peer,
        goal.workload + ", " + (goal.peer == Runner.FLINK ? "Flink runner" : goal.peer),
        ours.rate(),
        peer.rate(),
        ratio,
        goal.ratio,
        Verdict.of(ratio >= goal.ratio),
        peer.timedWindows(Workloads.named(goal.workload)));
  }
}
