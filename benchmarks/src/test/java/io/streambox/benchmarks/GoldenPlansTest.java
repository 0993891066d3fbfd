package io.streambox.benchmarks;

import io.streambox.benchmarks.jobs.MarketDataJob;
import io.streambox.benchmarks.jobs.RowTransformsJob;
import io.streambox.benchmarks.jobs.RowYsbJob;
import io.streambox.benchmarks.jobs.SpillJob;
import io.streambox.benchmarks.jobs.WorkloadJob;
import io.streambox.benchmarks.nexmark.NexmarkJob;
import io.streambox.benchmarks.nexmark.NexmarkQueries;
import io.streambox.benchmarks.workloads.SpillCase;
import io.streambox.benchmarks.workloads.Workloads;
import io.streambox.tests.plans.GoldenPlan;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.Test;
import org.junit.experimental.runners.Enclosed;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** The benchmarks keep their stored plans, so no step can move out of the engine unnoticed. */
@RunWith(Enclosed.class)
public final class GoldenPlansTest {
  private static final Path FOLDER = Path.of("src/test/resources/plans");

  @RunWith(Parameterized.class)
  public static final class OfWorkloads {
    @Parameterized.Parameter public String workload;

    @Parameterized.Parameters(name = "{0}")
    public static List<String> workloads() {
      return Workloads.names();
    }

    @Test
    public void hasItsStoredPlan() throws IOException {
      String flag = "--workload=" + workload;
      new GoldenPlan(FOLDER.resolve("workloads"), workload)
          .add("streaming", WorkloadJob::main, flag)
          .add("batch", WorkloadJob::main, flag, "--bounded")
          .add("streaming, fnapi", WorkloadJob::main, flag, GoldenPlan.FN_API)
          .check();
    }
  }

  @RunWith(Parameterized.class)
  public static final class OfNexmark {
    @Parameterized.Parameter public String query;

    @Parameterized.Parameters(name = "{0}")
    public static List<String> queries() {
      return NexmarkQueries.NAMES;
    }

    @Test
    public void hasItsStoredPlan() throws IOException {
      new GoldenPlan(FOLDER.resolve("nexmark"), query)
          .add("streaming", NexmarkJob::main, "--workload=" + query)
          .check();
    }
  }

  public static final class OfOtherJobs {
    @Test
    public void rowJobsHaveTheirStoredPlans() throws IOException {
      // These jobs start their load generator before they call run(), so the shell command "true",
      // which does nothing, stands in for it.
      String[] load = {"--loadProgram=true", "--address=shm://planned"};
      new GoldenPlan(FOLDER, "rows")
          .add("YSB", RowYsbJob::main, load)
          .add("market data", MarketDataJob::main, load)
          .add("row transforms", RowTransformsJob::main)
          .check();
    }

    @Test
    public void spillCasesHaveTheirStoredPlans() throws IOException {
      GoldenPlan plans = new GoldenPlan(FOLDER, "spilling");
      for (SpillCase each : SpillCase.values()) {
        Stream<String> flags =
            Stream.concat(
                Stream.of("--spillCase=" + each, "--spilledRecords=1000"),
                each.flags(Path.of("target/never-written")).stream());
        plans.add(each.label(), SpillJob::main, flags.toArray(String[]::new));
      }
      plans.check();
    }
  }
}
