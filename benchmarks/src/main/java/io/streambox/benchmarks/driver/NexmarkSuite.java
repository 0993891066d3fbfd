package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.check.WrongOutputException;
import io.streambox.benchmarks.jobs.Measurement;
import io.streambox.benchmarks.nexmark.NexmarkJob;
import io.streambox.benchmarks.nexmark.NexmarkQueries;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Beam's Nexmark queries in streaming. Both runners get the same events, and must agree. */
final class NexmarkSuite implements Suite {
  /**
   * The events in ten seconds of event time, at the generator's default rate. A run has a multiple
   * of this.
   */
  private static final long EVENTS_PER_WINDOW = 100_000;

  private static final long MIN_WINDOWS = 30;

  /**
   * At the end of input Flink fires this query's last panes again, empty, so its output cannot
   * serve as the reference.
   */
  private static final String WRONG_ON_FLINK = "q10";

  /** The target for the geometric mean of StreamBox's rates over Flink's. */
  private static final double MIN_MEAN_RATIO = 6;

  /**
   * The alternative target: the same mean over the event generator's rate, which no runner can
   * exceed.
   */
  private static final double MIN_MEAN_SHARE = 0.8;

  @Override
  public void run(Settings settings, Launcher launcher) {
    Experiments experiments = new Experiments(settings, launcher);
    experiments.runIfRequested(
        "throughput",
        () -> settings.isAlone() ? measureAlone(experiments) : measure(experiments, launcher));
  }

  private static List<String> requestedQueries(Settings settings) {
    return NexmarkQueries.NAMES.stream().filter(settings.workloads()::contains).toList();
  }

  /** Without Flink's output to compare with, a query's runs must agree with its first. */
  private static Table measureAlone(Experiments experiments) {
    Map<String, Measurement> firstRuns = new HashMap<>();
    WithoutFlink comparison =
        new WithoutFlink(experiments, "nexmark", "Nexmark", "M events/s", Series::rate);
    comparison.measure(
        requestedQueries(experiments.settings),
        (build, query) ->
            new Series(
                () -> {
                  Runner runner = Runner.STREAMBOX_FOR_NEXMARK;
                  Measurement run =
                      run(build.launcher, runner, query, MIN_WINDOWS * EVENTS_PER_WINDOW);
                  Measurement first = firstRuns.computeIfAbsent(query, absent -> run);
                  if (NexmarkQueries.isDeterministic(query)) {
                    run.digest().verify(first.digest(), query + ", unlike its first run,");
                  }
                  System.err.printf(
                      "  %-4s %-10s %5.1f s%n",
                      query, build.launcher.nameOf(runner), run.seconds());
                  return run;
                }));
    return comparison.table();
  }

  private static Table measure(Experiments experiments, Launcher launcher) {
    Table table =
        Table.withCosts(
            "nexmark",
            "Nexmark, in M events/s",
            "query",
            "M events",
            "StreamBox",
            "Flink",
            "generator",
            "ratio",
            "share of the generator's");
    table.chart("M events/s", List.of("Flink", "StreamBox", "generator"));
    List<Double> ratios = new ArrayList<>();
    List<Double> shares = new ArrayList<>();
    experiments
        .runRounds(
            requestedQueries(experiments.settings),
            query -> seriesOf(launcher, query, experiments.settings.seconds()))
        .forEach(
            (query, series) -> {
              Series flink = series.get(0);
              Series ours = series.get(1);
              Series generator = series.get(2);
              double ratio = ours.rateRatioTo(flink);
              double share = ours.rateRatioTo(generator);
              ratios.add(ratio);
              shares.add(share);
              table.addWithCosts(
                  ours,
                  flink,
                  query,
                  ours.millionsOfRecords(),
                  ours.rate(),
                  flink.rate(),
                  generator.rate(),
                  ratio,
                  share);
            });
    table.addTargetAtLeast(
        "Geometric mean against Flink", Spread.geometricMean(ratios), MIN_MEAN_RATIO);
    table.addTargetAtLeast(
        "Or else, of the generator's rate", Spread.geometricMean(shares), MIN_MEAN_SHARE);
    table.addTargetAtLeast(
        "The lowest ratio", ratios.stream().min(Double::compare).orElse(Double.NaN), 1);
    return table;
  }

  /**
   * Returns three series: Flink on enough events to last for {@code seconds}, StreamBox on the same
   * events, and the generator alone.
   */
  private static List<Series> seriesOf(Launcher launcher, String query, int seconds) {
    RunSizer sizer = new RunSizer(seconds, MIN_WINDOWS, EVENTS_PER_WINDOW);
    Series flink =
        new Series(() -> sizer.measure(events -> run(launcher, Runner.FLINK, query, events)));
    Runner runner = Runner.STREAMBOX_FOR_NEXMARK;
    return List.of(
        flink,
        new Series(
            () ->
                checked(
                    query, run(launcher, runner, query, flink.latest().records()), flink.latest())),
        new Series(() -> run(launcher, runner, NexmarkJob.GENERATOR, flink.latest().records())));
  }

  private static Measurement run(Launcher launcher, Runner runner, String query, long events) {
    return launcher.measure(
        runner,
        Trial.JVM_FLAGS,
        NexmarkJob.class.getName(),
        List.of("--workload=" + query, "--records=" + events));
  }

  private static Measurement checked(String query, Measurement ours, Measurement flinks) {
    if (ours.digest().results() == 0) {
      throw new WrongOutputException(query + " produced nothing");
    }
    boolean isCompared = NexmarkQueries.isDeterministic(query) && !query.equals(WRONG_ON_FLINK);
    if (isCompared) {
      ours.digest().verify(flinks.digest(), query + ", unlike Flink's,");
    }
    System.err.printf(
        "  %-4s %,12d events %5.1f s, and %5.1f s on Flink  outputs %s%n",
        query,
        ours.records(),
        ours.seconds(),
        flinks.seconds(),
        isCompared ? "agree" : "not compared");
    return ours;
  }
}
