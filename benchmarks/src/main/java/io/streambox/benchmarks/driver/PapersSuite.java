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
    Experiments lab = new Experiments(settings, launcher);
    Throughput throughput = new Throughput(lab);
    Scaling scaling = new Scaling(lab);
    List<Workload<?, ?>> all = Workloads.ofThePapers();
    List<Goal> goals = all.stream().map(each -> new Goal(each, MIN_RATIO)).toList();
    List<Workload<?, ?>> oneOfEachKind =
        List.of(new Ysb(), new SumPerKey(), new MedianPerKey(), new StatefulSum());
    lab.ifWanted("throughput", () -> throughput.streaming("streaming", goals, MIN_MEAN_RATIO));
    lab.ifWanted("batch", () -> throughput.batch(all, MIN_MEAN_RATIO_IN_BATCH));
    lab.ifWanted(
        "datastream",
        () ->
            throughput.againstDataStream(
                List.of(new Ysb(), new SumPerKey()), MIN_RATIO_TO_DATA_STREAM));
    lab.ifWanted("cores", () -> scaling.withCores(all));
    lab.ifWanted("delay", () -> OutputDelay.of(lab, all));
    lab.ifWanted("growth", () -> scaling.withSize(oneOfEachKind));
    lab.ifWanted("memory", () -> scaling.memoryAgainstFlink(all));
  }
}
