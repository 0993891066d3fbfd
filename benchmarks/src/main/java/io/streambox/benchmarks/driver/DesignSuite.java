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
 * The papers' experiments on the engine's design. Each compares StreamBox with itself under other
 * flags or other input.
 */
final class DesignSuite implements Suite {
  private static final int MAX_DISPLACED_PERCENT = 40;
  private static final double MAX_LOST_TO_DISORDER = 0.07;

  /** A column of an experiment. */
  private record Switch(String name, UnaryOperator<Trial> change) {
    static Switch of(String name, String... flags) {
      return new Switch(name, trial -> trial.with(flags));
    }

    static Switch timing(String name, UnaryOperator<Timing> change) {
      return new Switch(name, trial -> trial.withTiming(change.apply(trial.timing())));
    }
  }

  @Override
  public void run(Settings settings, Launcher launcher) {
    Experiments experiments = new Experiments(settings, launcher);
    List<Workload<?, ?>> some =
        experiments.chosen(List.of(new WordCount(), new SumPerKey(), new MedianPerKey()));
    experiments.ifWanted("grouping", () -> grouping(experiments));
    experiments.ifWanted("placement", () -> placement(experiments, some));
    experiments.ifWanted("disorder", () -> disorder(experiments, some));
    experiments.ifWanted("watermarks", () -> watermarks(experiments, some));
    experiments.ifWanted("scheduling", () -> scheduling(experiments, some));
  }

  private static Table grouping(Experiments experiments) {
    List<Workload<?, ?>> sums = new ArrayList<>();
    for (int keys : Workloads.KEY_COUNTS) {
      Collections.addAll(sums, SumPerKey.over(keys, false), SumPerKey.over(keys, true));
    }
    List<Switch> modes =
        Stream.of("sort", "hash", "auto")
            .map(mode -> Switch.of(mode, "--streamboxGrouping=" + mode))
            .toList();
    return rates(
        "grouping",
        "Sorting against hashing, by keys and skew",
        modes,
        runRounds(experiments, sums, modes));
  }

  private static Table placement(Experiments experiments, List<Workload<?, ?>> workloads) {
    List<Switch> places =
        List.of(
            Switch.of("by the engine"),
            Switch.of("no HBM", "--streamboxHbm=0"),
            Switch.of("records in HBM", "--streamboxPlacement=records=hbm,kpas=dram"),
            Switch.of("tables in HBM", "--streamboxPlacement=hashtables=hbm"));
    return rates(
        "placement",
        "Placement, which changes nothing on a machine without HBM",
        places,
        runRounds(experiments, workloads, places));
  }

  private static Table disorder(Experiments experiments, List<Workload<?, ?>> workloads) {
    List<Switch> shares =
        Stream.of(0, MAX_DISPLACED_PERCENT / 2, MAX_DISPLACED_PERCENT)
            .map(
                percent ->
                    Switch.timing(percent + "%", timing -> timing.withDisplacedPercent(percent)))
            .toList();
    Map<Workload<?, ?>, List<Series>> measured = runRounds(experiments, workloads, shares);
    Table table = rates("disorder", "The share of records that are out of order", shares, measured);
    measured.forEach(
        (workload, series) ->
            table.wantAtMost(
                workload.name() + ", share lost",
                1 - series.get(2).timesTheRateOf(series.get(0)),
                MAX_LOST_TO_DISORDER));
    return table;
  }

  private static Table watermarks(Experiments experiments, List<Workload<?, ?>> workloads) {
    List<Switch> epochs =
        List.of(
            Switch.of("1,000", "--maxBundleSize=1000"),
            Switch.of("10,000", "--maxBundleSize=10000"),
            Switch.timing("1 million", timing -> timing.withWatermarkStepMillis(1_000)),
            Switch.timing("10 million", timing -> timing.withWatermarkStepMillis(10_000)));
    return rates(
        "watermarks",
        "The records between two watermarks",
        epochs,
        runRounds(experiments, workloads, epochs));
  }

  private static Table scheduling(Experiments experiments, List<Workload<?, ?>> workloads) {
    List<Switch> orders =
        List.of(
            Switch.of("as usual"),
            Switch.of("epochs in order", "--experiments=streambox_epochs_in_order"),
            Switch.of("no priority", "--experiments=streambox_no_priority"));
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
      Experiments experiments, List<Workload<?, ?>> workloads, List<Switch> switches) {
    return experiments.runRounds(
        workloads,
        workload ->
            switches.stream()
                .map(each -> experiments.timed(each.change.apply(Trial.ours(workload))))
                .toList());
  }

  private static Table rates(
      String name,
      String title,
      List<Switch> switches,
      Map<Workload<?, ?>, List<Series>> measured) {
    List<String> headings = switches.stream().map(Switch::name).toList();
    return Table.ofRates(name, title, headings, measured);
  }
}
