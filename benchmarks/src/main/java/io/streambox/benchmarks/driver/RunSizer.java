package io.streambox.benchmarks.driver;

import io.streambox.benchmarks.jobs.Measurement;
import java.util.function.LongFunction;

/** Finds, and remembers between rounds, a stream length that keeps a job busy for long enough. */
final class RunSizer {
  // A run aims this far beyond the minimum, because timings drift and a longer run is better
  // compiled and so a little faster.
  private static final double MARGIN = 1.3;

  // A shorter run is mostly JIT warm-up, and predicts nothing about a long one.
  private static final double CALIBRATION_SECONDS = 2;

  private final double minSeconds;
  private final long recordsPerWindow;
  private long records;

  RunSizer(double minSeconds, long firstWindows, long recordsPerWindow) {
    this.minSeconds = minSeconds;
    this.recordsPerWindow = recordsPerWindow;
    this.records = firstWindows * recordsPerWindow;
  }

  /** Skips calibration runs that are known to be too short. */
  RunSizer atLeast(long minRecords) {
    records = Math.max(records, minRecords);
    return this;
  }

  /** Runs the job on ever longer streams of whole windows, until one lasts the minimum. */
  Measurement measure(LongFunction<Measurement> job) {
    while (true) {
      Measurement run = job.apply(records);
      if (run.seconds() >= minSeconds) {
        return run;
      }
      double aimSeconds =
          run.seconds() < CALIBRATION_SECONDS ? 2 * CALIBRATION_SECONDS : MARGIN * minSeconds;
      long windows = (long) Math.ceil(run.recordsPerSecond() * aimSeconds / recordsPerWindow);
      records = windows * recordsPerWindow;
    }
  }
}
