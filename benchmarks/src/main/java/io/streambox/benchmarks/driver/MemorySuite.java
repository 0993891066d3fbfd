package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.jobs.Measurement;
import io.streambox.benchmarks.workloads.LongWindowGroups;
import io.streambox.benchmarks.workloads.Workload;
import java.util.ArrayList;
import java.util.List;

/** A GroupByKey of ten times its budget, beside the same one in memory. */
final class MemorySuite implements Suite {
  private static final long BUDGET_MIB = 64;
  private static final long RECORDS = 10 * (BUDGET_MIB << 20) / (2 * Long.BYTES);

  /** Enough to load and compile the same code, and to hold next to nothing. */
  private static final long FEW_RECORDS = 100_000;

  private static final String SPILLING = "--streamboxMemory=" + BUDGET_MIB + "m";
  private static final String IN_MEMORY = "--streamboxMemory=8g";
  private static final double LEAST_RATE_SHARE = 1 / 3.0;
  private static final double MOST_BUDGETS = 1.25;

  @Override
  public void run(Settings settings, Launcher launcher) {
    CheckedRuns runs = new CheckedRuns(launcher);
    for (Workload<?, ?> workload :
        List.of(LongWindowGroups.ofManyKeys(), LongWindowGroups.ofOneKey())) {
      if (settings.workloads().contains(workload.name())) {
        report(runs, workload, settings.rounds());
      }
    }
  }

  private static Measurement measure(
      CheckedRuns runs, Workload<?, ?> workload, long records, String budget) {
    return runs.run(workload, Runner.STREAMBOX, MemoryFlatness.JVM_FLAGS, records, budget);
  }

  private static void report(CheckedRuns runs, Workload<?, ?> workload, int rounds) {
    long idleBytes = measure(runs, workload, FEW_RECORDS, SPILLING).peakResidentBytes();
    List<Measurement> inMemory = new ArrayList<>();
    List<Measurement> spilling = new ArrayList<>();
    for (int round = 0; round < rounds; round++) {
      inMemory.add(measure(runs, workload, RECORDS, IN_MEMORY));
      spilling.add(measure(runs, workload, RECORDS, SPILLING));
    }
    Spread fast = Spread.of(inMemory, run -> run.recordsPerSecond() / 1e6);
    Spread slow = Spread.of(spilling, run -> run.recordsPerSecond() / 1e6);
    double share = slow.median() / fast.median();
    double budgets =
        Spread.of(spilling, run -> (run.peakResidentBytes() - idleBytes) / 0x1p20 / BUDGET_MIB)
            .max();
    System.out.printf(
        """

        %s, %,d records; M records/s: median (min-max) of %d runs
        In memory %s, within %d MiB %s: %.2f of the rate, target %.2f  %s
        Peak resident size beyond a tiny job's: %.2f of the budget, target %.2f  %s
        """,
        workload.name(),
        RECORDS,
        rounds,
        fast,
        BUDGET_MIB,
        slow,
        share,
        LEAST_RATE_SHARE,
        Verdict.of(share >= LEAST_RATE_SHARE),
        budgets,
        MOST_BUDGETS,
        Verdict.of(budgets <= MOST_BUDGETS));
  }
}
