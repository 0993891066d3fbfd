package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.jobs.Measurement;
import io.streambox.benchmarks.workloads.StatefulSum;
import io.streambox.benchmarks.workloads.SumPerKey;
import io.streambox.benchmarks.workloads.Workload;
import java.util.List;
import java.util.Map;

/**
 * What a checkpoint every second costs in throughput, with 100,000 live keys, and how long a
 * restore takes.
 */
final class CheckpointSuite implements Suite {
  /** The target for the share of throughput that checkpoints may cost. */
  private static final double MAX_COST = 0.1;

  @Override
  public void run(Settings settings, Launcher launcher) {
    Experiments experiments = new Experiments(settings, launcher);
    experiments.runIfRequested("throughput", () -> cost(experiments));
    if (settings.measures().contains("startup")) {
      new RestoreTime(launcher, settings.rounds()).report();
    }
  }

  private static Table cost(Experiments experiments) {
    Map<Workload<?, ?>, List<Series>> measured =
        experiments.runRounds(
            experiments.requestedAmong(List.of(new SumPerKey(), new StatefulSum())),
            each ->
                List.of(
                    experiments.warmSeries(Trial.onStreamBox(each)),
                    new Series(() -> checkpointed(experiments, each))));
    Table table =
        Table.ofRates(
            "checkpoints", "A checkpoint every second", List.of("without", "with"), measured);
    measured.forEach(
        (workload, series) ->
            table.addTargetAtMost(
                workload.name() + ", share lost",
                1 - series.get(1).rateRatioTo(series.get(0)),
                MAX_COST));
    return table;
  }

  private static Measurement checkpointed(Experiments experiments, Workload<?, ?> workload) {
    try (ScratchFolder folder = ScratchFolder.make()) {
      return experiments.runs.run(
          experiments
              .warm(Trial.onStreamBox(workload))
              .withFlags(
                  "--streamboxCheckpointDir=" + folder.path(),
                  "--checkpointingInterval=1000",
                  "--numberOfExecutionRetries=0"));
    }
  }
}
