package io.streambox.benchmarks.nexmark;

import io.streambox.benchmarks.check.Probe;
import io.streambox.benchmarks.jobs.Measurement;
import io.streambox.benchmarks.jobs.PlainLoop;
import io.streambox.benchmarks.jobs.WorkloadJob;
import java.util.Iterator;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.nexmark.NexmarkConfiguration;
import org.apache.beam.sdk.nexmark.NexmarkUtils;
import org.apache.beam.sdk.nexmark.model.Event;
import org.apache.beam.sdk.nexmark.queries.NexmarkQueryTransform;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.values.TimestampedValue;

/**
 * Runs the query that {@code --workload} names over {@code --records} of Beam's own events, and
 * prints a {@link Measurement}. {@link #GENERATOR} only makes the events, with no runner.
 */
public final class NexmarkJob {
  public static final String GENERATOR = "generator";

  private static final int EVENTS_PER_CALL = 1_024;

  private NexmarkJob() {}

  public static void main(String[] args) {
    WorkloadJob.Options options = WorkloadJob.parse(args);
    System.out.println(options.getWorkload().equals(GENERATOR) ? generate(options) : run(options));
  }

  /**
   * Times the generator alone. A real job has loaded the generator's classes before its first
   * event, so some events are made here before the clock starts.
   */
  private static Measurement generate(WorkloadJob.Options options) {
    var unused = generator().getAsLong();
    return PlainLoop.measureFromCold(options.getRecords(), NexmarkJob::generator);
  }

  /**
   * Returns Beam's default configuration, but with a generator for each core and without Nexmark's
   * own metrics. Query 3 keeps its state until the end, because otherwise its results would depend
   * on when a runner propagates watermarks.
   */
  private static NexmarkConfiguration settings(long events) {
    NexmarkConfiguration settings = NexmarkConfiguration.DEFAULT.copy();
    settings.debug = false;
    settings.numEvents = events;
    settings.maxAuctionsWaitingTime = Integer.MAX_VALUE;
    settings.numEventGenerators = Runtime.getRuntime().availableProcessors();
    return settings;
  }

  /** Returns a function that generates some events, and returns how many. */
  private static LongSupplier generator() {
    Iterator<TimestampedValue<Event>> events =
        NexmarkUtils.standardEventIterator(settings(Integer.MAX_VALUE));
    return () -> Stream.generate(events::next).limit(EVENTS_PER_CALL).toList().size();
  }

  static Measurement run(WorkloadJob.Options options) {
    options.setStreaming(true);
    NexmarkConfiguration settings = settings(options.getRecords());
    if (NexmarkQueries.needsOneGenerator(options.getWorkload())) {
      settings.numEventGenerators = 1;
    }
    NexmarkQueryTransform<?> query = NexmarkQueries.named(options.getWorkload(), settings);
    try (Probe probe = Probe.open()) {
      Pipeline pipeline = Pipeline.create(options);
      NexmarkUtils.setupPipeline(settings.coderStrategy, pipeline);
      if (query.needsSideInput()) {
        query.setSideInput(NexmarkUtils.prepareSideInput(pipeline, settings));
      }
      boolean usesProcessingTime = NexmarkQueries.usesProcessingTime(options.getWorkload());
      pipeline
          .apply("Generate", NexmarkUtils.streamEventsSource(settings))
          .apply("StartClock", ParDo.of(new StartClockFn(probe)))
          .apply(query)
          .apply("Digest", ParDo.of(new DigestNexmarkFn(probe, usesProcessingTime)));
      WorkloadJob.runToItsEnd(pipeline);
      return Measurement.of(options.getRecords(), /* streamCount= */ 1, probe);
    }
  }

  /**
   * Starts the probe's clock at the first bundle, because Nexmark's source does not call the probe.
   */
  static final class StartClockFn extends DoFn<Event, Event> {
    private final Probe probe;

    StartClockFn(Probe probe) {
      this.probe = probe;
    }

    @StartBundle
    public void startBundle() {
      probe.onReaderStart();
    }

    @ProcessElement
    public void process(@Element Event event, OutputReceiver<Event> out) {
      out.output(event);
    }
  }
}
