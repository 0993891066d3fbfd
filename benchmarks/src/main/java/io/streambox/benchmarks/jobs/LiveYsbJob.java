package io.streambox.benchmarks.jobs;

import io.streambox.benchmarks.check.Probe;
import io.streambox.benchmarks.source.Input;
import io.streambox.benchmarks.source.Timing;
import io.streambox.benchmarks.workloads.Ysb;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.options.StreamingOptions;

/**
 * Runs the Yahoo Streaming Benchmark (YSB) for ten seconds, and then cancels it. Each second it
 * prints the rate and the output delay, which runs from the watermark that closes a window to its
 * last result. It needs a runner whose {@code run} returns while the job is running.
 */
public final class LiveYsbJob {
  private static final int SECONDS = 10;
  private static final long SEED = 1;

  private LiveYsbJob() {}

  public static void main(String[] args) throws IOException {
    StreamingOptions options = PipelineOptionsFactory.fromArgs(args).as(StreamingOptions.class);
    options.setStreaming(true);
    try (Probe probe = Probe.open()) {
      Pipeline pipeline = Pipeline.create(options);
      new Ysb().addTo(pipeline, new Input(SEED, WorkloadJob.ENDLESS, Timing.USUAL), probe);
      PipelineResult job = pipeline.run();
      try {
        watch(job, probe);
      } finally {
        if (!job.getState().isTerminal()) {
          job.cancel();
        }
      }
      job.waitUntilFinish();
      System.out.printf(
          "Read %,d generated events and produced %,d campaign counts.%n",
          probe.recordsRead(), probe.digest().results());
    }
  }

  private static void watch(PipelineResult job, Probe probe) {
    System.out.println("second   M events/s   windows   output delay: mean      max");
    long previousNanos = System.nanoTime();
    long previousRecords = probe.recordsRead();
    for (int second = 1; second <= SECONDS; second++) {
      PipelineResult.State state = job.waitUntilFinish(org.joda.time.Duration.standardSeconds(1));
      if (state != null && state.isTerminal()) {
        throw new IllegalStateException("the job ended early, as " + state);
      }
      long nanos = System.nanoTime();
      long records = probe.recordsRead();
      double millionsPerSecond = 1e3 * (records - previousRecords) / (nanos - previousNanos);
      List<Duration> delays = probe.takeOutputDelays();
      System.out.printf(
          "%6d %12.1f %9d %s%n", second, millionsPerSecond, delays.size(), summarize(delays));
      previousNanos = nanos;
      previousRecords = records;
    }
  }

  private static String summarize(List<Duration> delays) {
    if (delays.isEmpty()) {
      return "%20s %8s".formatted("-", "-");
    }
    var millis = delays.stream().mapToDouble(delay -> delay.toNanos() / 1e6).summaryStatistics();
    return "%17.1f ms %5.1f ms".formatted(millis.getAverage(), millis.getMax());
  }
}
