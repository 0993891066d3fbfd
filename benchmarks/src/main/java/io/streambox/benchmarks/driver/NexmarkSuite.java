package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.WrongOutputException;
import io.streambox.benchmarks.jobs.Measurement;
import io.streambox.benchmarks.nexmark.NexmarkJob;
import io.streambox.benchmarks.nexmark.NexmarkQueries;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Beam's Nexmark queries in streaming, timed after a warm-up. The runners read for the same time,
 * and so read different numbers of events. To compare their outputs, StreamBox runs once more on
 * exactly the events that Flink read.
 */
final class NexmarkSuite implements Suite {
  private static final Runner OURS = Runner.STREAMBOX_FOR_NEXMARK;

  /**
   * Flink holds the watermark back until a bundle ends. In these queries its limit on a bundle's
   * time alone leaves windows open for many seconds, so it also gets a limit on the size.
   */
  private static final String SMALL_BUNDLES = "--maxBundleSize=1000";

  /** Without Flink, outputs are compared over this many events. */
  private static final long EVENTS_COMPARED_ALONE = 1_000_000;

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
        "throughput", () -> settings.isAlone() ? measureAlone(experiments) : measure(experiments));
  }

  private static List<String> requestedQueries(Settings settings) {
    return NexmarkQueries.NAMES.stream().filter(settings.workloads()::contains).toList();
  }

  /**
   * Without Flink's output to compare with, a query's outputs in every round and of both builds
   * must agree with its first. One round of one build has nothing to be compared with.
   */
  private static Table measureAlone(Experiments experiments) {
    Settings settings = experiments.settings;
    boolean comparesOutputs = settings.rounds() > 1 || settings.baseline().isPresent();
    if (!comparesOutputs) {
      System.err.println("  With one round and no baseline, no outputs are compared");
    }
    Map<String, Digest> firstOutputs = new HashMap<>();
    WithoutFlink comparison =
        new WithoutFlink(experiments, "nexmark", "Nexmark", "M events/s", Series::rate);
    comparison.measure(
        requestedQueries(settings),
        (build, query) ->
            new Series(
                () -> {
                  if (comparesOutputs && NexmarkQueries.isDeterministic(query)) {
                    Digest output = outputOf(build, query, EVENTS_COMPARED_ALONE);
                    output.verify(
                        firstOutputs.computeIfAbsent(query, absent -> output),
                        query + ", unlike its first run,");
                  }
                  return runWarm(build, OURS, query);
                }));
    return comparison.table();
  }

  private static Table measure(Experiments experiments) {
    Table table =
        Table.withCosts(
            "nexmark",
            "Nexmark, in M events/s",
            "query",
            "StreamBox",
            "Flink",
            "generator",
            "ratio",
            "share of the generator's");
    table.chart("M events/s", List.of("Flink", "StreamBox", "generator"));
    List<String> rows = new ArrayList<>(requestedQueries(experiments.settings));
    if (rows.isEmpty()) {
      return table;
    }
    // Every query reads the same stream, so one ceiling, measured in mid-round, serves them all.
    rows.add(rows.size() / 2, NexmarkJob.GENERATOR);
    Map<String, List<Series>> measured =
        experiments.runRounds(rows, row -> seriesOf(experiments, row));
    List<Series> ceiling = measured.remove(NexmarkJob.GENERATOR);
    if (ceiling == null) {
      throw new JobFailedException("the generator alone failed, as shown above");
    }
    Series generator = ceiling.get(0);
    List<Double> ratios = new ArrayList<>();
    List<Double> shares = new ArrayList<>();
    measured.forEach(
        (query, series) -> {
          Series ours = series.get(0);
          Series flink = series.get(1);
          double ratio = ours.rateRatioTo(flink);
          double share = ours.rateRatioTo(generator);
          ratios.add(ratio);
          shares.add(share);
          table.addWithCosts(
              ours, flink, query, ours.rate(), flink.rate(), generator.rate(), ratio, share);
        });
    table.addTargetAtLeast(
        "Geometric mean against Flink", Spread.geometricMean(ratios), MIN_MEAN_RATIO);
    table.addTargetAtLeast(
        "Or else, of the generator's rate", Spread.geometricMean(shares), MIN_MEAN_SHARE);
    table.addTargetAtLeast(
        "The lowest ratio", ratios.stream().min(Double::compare).orElse(Double.NaN), 1);
    return table;
  }

  /** Returns StreamBox's series and then Flink's, or the one series of the generator alone. */
  private static List<Series> seriesOf(Experiments experiments, String row) {
    Series ours = new Series(() -> runWarm(experiments, OURS, row));
    if (row.equals(NexmarkJob.GENERATOR)) {
      return List.of(ours);
    }
    return List.of(ours, new Series(() -> runOnFlinkAndCompare(experiments, row)));
  }

  private static Measurement runOnFlinkAndCompare(Experiments experiments, String query) {
    Measurement flinks =
        runWarm(experiments, Runner.FLINK, query, Runner.SHORT_BUNDLES, SMALL_BUNDLES);
    if (NexmarkQueries.isDeterministic(query) && !NexmarkQueries.repeatsPanesOnFlink(query)) {
      outputOf(experiments, query, flinks.records())
          .verify(flinks.digest(), query + ", unlike Flink's,");
      System.err.printf("  %-9s outputs agree over %,d events%n", query, flinks.records());
    }
    return flinks;
  }

  /** {@code build} launches either this build of StreamBox or the one that it is compared with. */
  private static Measurement runWarm(
      Experiments build, Runner runner, String query, String... moreFlags) {
    List<String> flags = new ArrayList<>(List.of(moreFlags));
    Collections.addAll(
        flags,
        "--warmUp=" + build.settings.warmUpSeconds(),
        "--seconds=" + build.settings.seconds());
    Measurement run = launch(build, runner, query, flags);
    System.err.printf(
        "  %-9s %-10s %,12d events %6.1f s %7.3f M/s%n",
        query,
        query.equals(NexmarkJob.GENERATOR) ? "alone" : build.launcher.nameOf(runner),
        run.timedRecords(),
        run.seconds(),
        run.recordsPerSecond() / 1e6);
    CheckedRuns.requireTimedLongEnough(run, build.settings.seconds(), query + " on " + runner);
    return run;
  }

  private static Digest outputOf(Experiments build, String query, long events) {
    return launch(build, OURS, query, List.of("--records=" + events)).digest();
  }

  private static Measurement launch(
      Experiments build, Runner runner, String query, List<String> moreFlags) {
    List<String> flags = new ArrayList<>(moreFlags);
    flags.add("--workload=" + query);
    Measurement run =
        build.launcher.measure(runner, Trial.JVM_FLAGS, NexmarkJob.class.getName(), flags);
    if (run.digest().results() == 0) {
      throw new WrongOutputException(query + " produced nothing on " + runner);
    }
    return run;
  }
}
