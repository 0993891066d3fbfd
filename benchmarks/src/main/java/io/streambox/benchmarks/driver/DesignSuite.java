package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.source.Timing;
import io.streambox.benchmarks.workloads.MedianPerKey;
import io.streambox.benchmarks.workloads.SumPerKey;
import io.streambox.benchmarks.workloads.WordCount;
import io.streambox.benchmarks.workloads.Workload;
import io.streambox.benchmarks.workloads.Workloads;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * The experiments of the two StreamBox papers on the engine's design. Each compares StreamBox with
 * itself under other flags or other input.
 */
final class DesignSuite implements Suite {
  /** The greatest percentage of records that are out of order in an experiment. */
  private static final int MAX_DISPLACED_PERCENT = 40;

  /** The target for the share of throughput that those records may cost. */
  private static final double MAX_LOST_TO_DISORDER = 0.07;

  /** One column of an experiment: its heading, and how it changes the run. */
  private record Variant(String name, UnaryOperator<Trial> change) {
    static Variant of(String name, String... flags) {
      return new Variant(name, trial -> trial.withFlags(flags));
    }

    static Variant timing(String name, UnaryOperator<Timing> change) {
      return new Variant(name, trial -> trial.withTiming(change.apply(trial.timing())));
    }
  }

  @Override
  public void run(Settings settings, Launcher launcher) {
    Experiments experiments = new Experiments(settings, launcher);
    List<Workload<?, ?>> sample =
        experiments.requestedAmong(List.of(new WordCount(), new SumPerKey(), new MedianPerKey()));
    experiments.runIfRequested("grouping", () -> grouping(experiments));
    experiments.runIfRequested("placement", () -> placement(experiments, sample));
    experiments.runIfRequested("disorder", () -> disorder(experiments, sample));
    experiments.runIfRequested("watermarks", () -> watermarks(experiments, sample));
    experiments.runIfRequested("scheduling", () -> scheduling(experiments, sample));
  }

  private static Table grouping(Experiments experiments) {
    List<Workload<?, ?>> sums = new ArrayList<>();
    for (int keys : Workloads.KEY_COUNTS) {
      Collections.addAll(
          sums,
          SumPerKey.over(keys, /* isSkewed= */ false),
          SumPerKey.over(keys, /* isSkewed= */ true));
    }
    List<Variant> modes =
        Stream.of("sort", "hash", "auto")
            .map(mode -> Variant.of(mode, "--streamboxGrouping=" + mode))
            .toList();
    return rates(
        "grouping",
        "Sorting against hashing, by keys and skew",
        modes,
        runRounds(experiments, sums, modes));
  }

  private static Table placement(Experiments experiments, List<Workload<?, ?>> workloads) {
    List<Variant> places =
        List.of(
            Variant.of("by the engine"),
            Variant.of("no HBM", "--streamboxHbm=0"),
            Variant.of("records in HBM", "--streamboxPlacement=records=hbm,kpas=dram"),
            Variant.of("tables in HBM", "--streamboxPlacement=hashtables=hbm"));
    return rates(
        "placement",
        "Placement, which changes nothing on a machine without HBM",
        places,
        runRounds(experiments, workloads, places));
  }

  private static Table disorder(Experiments experiments, List<Workload<?, ?>> workloads) {
    List<Variant> shares =
        Stream.of(0, MAX_DISPLACED_PERCENT / 2, MAX_DISPLACED_PERCENT)
            .map(
                percent ->
                    Variant.timing(percent + "%", timing -> timing.withDisplacedPercent(percent)))
            .toList();
    Map<Workload<?, ?>, List<Series>> measured = runRounds(experiments, workloads, shares);
    Table table = rates("disorder", "The share of records that are out of order", shares, measured);
    measured.forEach(
        (workload, series) ->
            table.addTargetAtMost(
                workload.name() + ", share lost",
                1 - series.get(2).rateRatioTo(series.get(0)),
                MAX_LOST_TO_DISORDER));
    return table;
  }

  private static Table watermarks(Experiments experiments, List<Workload<?, ?>> workloads) {
    // Short epochs are set by the bundle size. Long ones are set by moving the source's watermark
    // in steps, where a second of event time has a million records.
    List<Variant> epochs =
        List.of(
            Variant.of("1,000", "--maxBundleSize=1000"),
            Variant.of("10,000", "--maxBundleSize=10000"),
            Variant.timing("1 million", timing -> timing.withWatermarkStepMillis(1_000)),
            Variant.timing("10 million", timing -> timing.withWatermarkStepMillis(10_000)));
    return rates(
        "watermarks",
        "The records between two watermarks",
        epochs,
        runRounds(experiments, workloads, epochs));
  }

  private static Table scheduling(Experiments experiments, List<Workload<?, ?>> workloads) {
    // A thread usually takes the task whose output is needed soonest. With "epochs in order" no
    // task starts while one of an older epoch is running, and with "no priority" nodes take turns.
    List<Variant> orders =
        List.of(
            Variant.of("as usual"),
            Variant.of("epochs in order", "--experiments=streambox_epochs_in_order"),
            Variant.of("no priority", "--experiments=streambox_no_priority"));
    Table table =
        new Table(
            "scheduling",
            "Scheduling, at full load",
            List.of("workload", "tasks", "M records/s", "p50 delay, ms", "p99 delay, ms"));
    runRounds(experiments, workloads, orders)
        .forEach(
            (workload, series) -> {
              for (int i = 0; i < orders.size(); i++) {
                Series each = series.get(i);
                table.add(
                    workload.name(),
                    orders.get(i).name,
                    each.rate(),
                    each.medianDelayMillis(),
                    each.p99DelayMillis());
              }
            });
    return table;
  }

  private static Map<Workload<?, ?>, List<Series>> runRounds(
      Experiments experiments, List<Workload<?, ?>> workloads, List<Variant> variants) {
    return experiments.runRounds(
        workloads,
        workload ->
            variants.stream()
                .map(each -> experiments.warmSeries(each.change.apply(Trial.onStreamBox(workload))))
                .toList());
  }

  private static Table rates(
      String name,
      String title,
      List<Variant> variants,
      Map<Workload<?, ?>, List<Series>> measured) {
    List<String> headings = variants.stream().map(Variant::name).toList();
    return Table.ofRates(name, title, headings, measured);
  }
}
