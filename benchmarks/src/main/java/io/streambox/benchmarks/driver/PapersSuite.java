package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.driver.Throughput.Goal;
import io.streambox.benchmarks.workloads.MedianPerKey;
import io.streambox.benchmarks.workloads.StatefulSum;
import io.streambox.benchmarks.workloads.SumPerKey;
import io.streambox.benchmarks.workloads.Workload;
import io.streambox.benchmarks.workloads.Workloads;
import io.streambox.benchmarks.workloads.Ysb;
import java.util.List;

/** The workloads of the two StreamBox papers, and four more, against Flink. */
final class PapersSuite implements Suite {
  private static final int MIN_RATIO = 30;
  private static final int MIN_MEAN_RATIO = 100;
  private static final int MIN_MEAN_RATIO_IN_BATCH = 15;
  private static final int MIN_RATIO_TO_DATA_STREAM = 3;

  @Override
  public void run(Settings settings, Launcher launcher) {
    Experiments experiments = new Experiments(settings, launcher);
    Throughput throughput = new Throughput(experiments);
    Scaling scaling = new Scaling(experiments);
    List<Workload<?, ?>> all = Workloads.ofThePapers();
    List<Goal> goals = all.stream().map(each -> new Goal(each, MIN_RATIO)).toList();
    List<Workload<?, ?>> oneOfEachKind =
        List.of(new Ysb(), new SumPerKey(), new MedianPerKey(), new StatefulSum());
    experiments.ifWanted(
        "throughput", () -> throughput.streaming("streaming", goals, MIN_MEAN_RATIO));
    experiments.ifWanted("batch", () -> throughput.batch(all, MIN_MEAN_RATIO_IN_BATCH));
    experiments.ifWanted(
        "datastream",
        () ->
            throughput.againstDataStream(
                List.of(new Ysb(), new SumPerKey()), MIN_RATIO_TO_DATA_STREAM));
    experiments.ifWanted("cores", () -> scaling.withCores(all));
    experiments.ifWanted("delay", () -> OutputDelay.of(experiments, all));
    experiments.ifWanted("growth", () -> scaling.withSize(oneOfEachKind));
    experiments.ifWanted("memory", () -> scaling.memoryAgainstFlink(all));
  }
}
