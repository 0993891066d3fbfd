package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.workloads.Workload;
import java.util.List;

/** StreamBox's peak resident size on one stream, and on one ten times as long. */
final class MemoryFlatness {
  // The heap is touched at the start, or its first use would look like growth. It is small, so that
  // it cannot hide real growth.
  static final List<String> JVM_FLAGS =
      List.of("-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-XX:+UseParallelGC");
  private static final long SHORT_RECORDS = 20_000_000;
  private static final long LONG_RECORDS = 10 * SHORT_RECORDS;
  private static final int TARGET_PERCENT = 20;

  private MemoryFlatness() {}

  static void report(CheckedRuns runs, Workload<?, ?> workload) {
    System.err.println("Memory");
    double shortPeak = peakMebibytes(runs, workload, SHORT_RECORDS);
    double longPeak = peakMebibytes(runs, workload, LONG_RECORDS);
    double growthPercent = 100 * (longPeak / shortPeak - 1);
    System.out.printf(
        """

        Peak resident size (VmHWM) of %s on %s
        JVM flags: %s (the heap is resident from the start)
        %.0f MiB for %,d records, %.0f MiB for %,d: %+.1f%%, target within %d%%  %s
        """,
        workload.name(),
        Runner.STREAMBOX,
        String.join(" ", JVM_FLAGS),
        shortPeak,
        SHORT_RECORDS,
        longPeak,
        LONG_RECORDS,
        growthPercent,
        TARGET_PERCENT,
        Verdict.of(Math.abs(growthPercent) <= TARGET_PERCENT));
  }

  private static double peakMebibytes(CheckedRuns runs, Workload<?, ?> workload, long records) {
    return runs.run(Trial.onStreamBox(workload).withJvmFlags(JVM_FLAGS).withRecords(records))
            .peakResidentBytes()
        / 0x1p20;
  }
}
