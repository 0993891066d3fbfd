package io.streambox.benchmarks.jobs;

import io.streambox.benchmarks.workloads.Workload;
import io.streambox.benchmarks.workloads.Workloads;
import java.util.List;
import org.junit.runners.Parameterized;

/** Checks the workloads of real records, whose coders are slow to set up, among the long tests. */
public final class RealWorkloadsSuite extends WorkloadJobTest {
  @Parameterized.Parameters(name = "{0}")
  public static List<String> workloads() {
    return Workloads.ofRealRecords().stream().map(Workload::name).toList();
  }
}
