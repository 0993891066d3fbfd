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
  // These are targets for StreamBox's rate as a multiple of Flink's. MIN_RATIO applies to each
  // workload that has no target of its own, and a mean is the geometric mean over all workloads.
  private static final int MIN_RATIO = 30;
  private static final int MIN_RATIO_WITH_STATE = 40;
  private static final int MIN_MEAN_RATIO = 100;
  private static final int MIN_MEAN_RATIO_IN_BATCH = 15;
  private static final int MIN_RATIO_TO_DATA_STREAM = 3;

  @Override
  public void run(Settings settings, Launcher launcher) {
    Experiments experiments = new Experiments(settings, launcher);
    Throughput throughput = new Throughput(experiments);
    Scaling scaling = new Scaling(experiments);
    List<Workload<?, ?>> all = Workloads.ofThePapers();
    List<Goal> goals =
        all.stream()
            .map(
                each ->
                    new Goal(each, each instanceof StatefulSum ? MIN_RATIO_WITH_STATE : MIN_RATIO))
            .toList();
    List<Workload<?, ?>> oneOfEachKind =
        List.of(new Ysb(), new SumPerKey(), new MedianPerKey(), new StatefulSum());
    experiments.runIfRequested(
        "throughput", () -> throughput.streaming("streaming", goals, MIN_MEAN_RATIO));
    experiments.runIfRequested("batch", () -> throughput.batch(all, MIN_MEAN_RATIO_IN_BATCH));
    experiments.runIfRequested(
        "datastream",
        () ->
            throughput.againstDataStream(
                List.of(new Ysb(), new SumPerKey()), MIN_RATIO_TO_DATA_STREAM));
    experiments.runIfRequested("cores", () -> scaling.withCores(all));
    experiments.runIfRequested("delay", () -> OutputDelay.of(experiments, all));
    experiments.runIfRequested("growth", () -> scaling.withSize(oneOfEachKind));
    experiments.runIfRequested("memory", () -> scaling.memoryAgainstFlink(all));
  }
}
