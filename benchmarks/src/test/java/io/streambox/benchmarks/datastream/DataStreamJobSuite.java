package io.streambox.benchmarks.datastream;

import static org.junit.Assert.assertEquals;

import io.streambox.benchmarks.jobs.WorkloadJob;
import io.streambox.benchmarks.source.Input;
import io.streambox.benchmarks.source.Timing;
import io.streambox.benchmarks.workloads.Workloads;
import java.util.List;
import org.junit.Test;

/** The jobs written for Flink's DataStream API give the results that plain Java computes. */
public final class DataStreamJobSuite {
  @Test
  public void agreesWithTheReference() {
    Input input =
        new Input(
            /* seed= */ 1,
            /* records= */ 22_000,
            new Timing(
                /* recordsPerWindow= */ 5_000,
                /* displacedPercent= */ 40,
                /* watermarkStepMillis= */ 1));
    for (String name : List.of("ysb", "sum")) {
      String[] flags = {
        "--workload=" + name,
        "--records=" + input.records(),
        "--timing=" + input.timing().toFlag(),
        "--verify=false",
        "--parallelism=2",
        "--flinkConfDir=flink"
      };
      assertEquals(
          Workloads.named(name).expected(input),
          DataStreamJob.measure(WorkloadJob.parse(flags)).digest());
    }
  }
}
