package io.streambox.tests;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.everyItem;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.matchesPattern;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;

import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Pattern;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.metrics.DistributionResult;
import org.apache.beam.sdk.metrics.GaugeResult;
import org.apache.beam.sdk.metrics.MetricQueryResults;
import org.apache.beam.sdk.metrics.Metrics;
import org.apache.beam.sdk.metrics.MetricsFilter;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Starting, watching, stopping and failing a job. */
public class JobControlTest {
  private static final Queue<String> CALLS = new ConcurrentLinkedQueue<>();
  private static final Queue<Throwable> THROWN = new ConcurrentLinkedQueue<>();

  @Rule public final Timeout timeout = Timeout.seconds(300);

  @Before
  public void forgetCalls() {
    CALLS.clear();
  }

  /**
   * Records the calls of its lifecycle, and throws in the one that is named, if any. Each instance
   * adds its calls to {@code CALLS} as it is torn down.
   */
  static final class RecordCallsFn extends DoFn<Long, Long> {
    private final String failingCall;
    private final StringBuilder calls = new StringBuilder();

    RecordCallsFn(String failingCall) {
      this.failingCall = failingCall;
    }

    private void call(String name) throws IOException {
      calls.append(name).append(' ');
      if (name.equals(failingCall)) {
        IOException failure = new IOException("disk on fire");
        THROWN.add(failure);
        throw failure;
      }
    }

    @Setup
    public void setUp() throws IOException {
      call("setup");
    }

    @StartBundle
    public void start() throws IOException {
      call("start");
    }

    @ProcessElement
    public void process() throws IOException {
      Metrics.counter("test", "processed").inc();
      call("process");
    }

    @FinishBundle
    public void finish() throws IOException {
      call("finish");
    }

    @Teardown
    public void tearDown() throws IOException {
      CALLS.add(calls.toString());
      call("teardown");
    }
  }

  @Test
  public void bundlesKeepToTheirSize() {
    Runs.onStreamBox(
        p -> p.apply(GenerateSequence.from(0).to(100)).apply(ParDo.of(new RecordCallsFn(""))),
        "--maxBundleSize=3");
    assertThat(CALLS, everyItem(matchesPattern("setup (start (process ){1,3}finish )*")));
    assertEquals(100, Pattern.compile("process").matcher(String.join("", CALLS)).results().count());
  }

  @Test
  public void aUsersExceptionArrivesIntactWithItsStep() {
    for (String call : List.of("setup", "start", "process", "finish", "teardown")) {
      Pipeline pipeline = Runs.pipeline();
      pipeline
          .apply(Create.of(1L))
          .apply("Innocent", Filter.by(n -> true))
          .apply("Guilty", ParDo.of(new RecordCallsFn(call)));
      PipelineResult job = pipeline.run();
      Exception thrown =
          assertThrows(Pipeline.PipelineExecutionException.class, job::waitUntilFinish);
      assertThat(call, THROWN, hasItem(thrown.getCause()));
      assertThat(
          thrown.getMessage(), allOf(containsString("'Guilty"), containsString("disk on fire")));
      assertEquals(PipelineResult.State.FAILED, job.getState());
    }
  }

  private static final class SwallowFailuresFn extends DoFn<Long, Long> {
    @ProcessElement
    public void process(@Element Long number, OutputReceiver<Long> out) {
      try {
        out.output(number);
      } catch (RuntimeException e) {
        CALLS.add("swallowed");
      }
    }
  }

  @Test
  public void aStepUpstreamCannotSwallowAFailure() {
    Pipeline pipeline = Runs.pipeline();
    pipeline
        .apply(Create.of(1L))
        .apply(ParDo.of(new SwallowFailuresFn()))
        .apply(ParDo.of(new RecordCallsFn("process")));
    Throwable cause =
        assertThrows(Pipeline.PipelineExecutionException.class, pipeline.run()::waitUntilFinish)
            .getCause();
    assertThat(THROWN, hasItem(cause));
    assertThat(CALLS, hasItem("swallowed"));
  }

  @Test
  public void cancelStopsAnEndlessJobAndTearsItDown() throws Exception {
    Pipeline pipeline = Runs.pipeline();
    pipeline
        .apply(GenerateSequence.from(0).withRate(100, Duration.millis(10)))
        .apply(ParDo.of(new RecordCallsFn("")));
    PipelineResult job = pipeline.run();
    Runs.await(() -> Runs.counter(job, "processed") > 0);
    assertNull(job.waitUntilFinish(Duration.millis(1)));
    assertEquals(PipelineResult.State.RUNNING, job.getState());
    assertEquals(PipelineResult.State.CANCELLED, job.cancel());
    assertFalse(CALLS.isEmpty());
    assertEquals(PipelineResult.State.CANCELLED, job.waitUntilFinish());
  }

  private static final class BlockFn extends DoFn<Long, Long> {
    @ProcessElement
    public void process() throws InterruptedException {
      // Updates one metric of each kind, in a bundle that never commits.
      RunningJobTest.measure(1);
      CALLS.add("blocked");
      new CountDownLatch(1).await();
    }
  }

  @Test
  public void cancelInterruptsBlockedUserCode() throws Exception {
    Pipeline pipeline = Runs.pipeline();
    pipeline.apply(Create.of(1L)).apply(ParDo.of(new BlockFn()));
    PipelineResult job = pipeline.run();
    Runs.await(() -> CALLS.contains("blocked"));
    assertEquals(PipelineResult.State.CANCELLED, job.cancel());
  }

  @Test
  public void aMetricIsEmptyUntilItIsCommitted() throws Exception {
    Pipeline pipeline = Runs.pipeline();
    pipeline.apply(Create.of(1L)).apply("Block", ParDo.of(new BlockFn()));
    PipelineResult job = pipeline.run();
    Runs.await(() -> CALLS.contains("blocked"));
    MetricQueryResults metrics =
        job.metrics().queryMetrics(MetricsFilter.builder().addStep("Block").build());
    job.cancel();

    assertEquals(1, (long) metrics.getCounters().iterator().next().getAttempted());
    assertEquals(0, (long) metrics.getCounters().iterator().next().getCommitted());
    assertEquals(0, metrics.getDistributions().iterator().next().getCommitted().getCount());
    assertEquals(GaugeResult.empty(), metrics.getGauges().iterator().next().getCommitted());
    assertEquals(Set.of(), metrics.getStringSets().iterator().next().getCommitted().getStringSet());
    assertEquals(Set.of(), metrics.getBoundedTries().iterator().next().getCommitted().getResult());
  }

  @Test
  public void metricsBelongToTheirStep() {
    PipelineResult job =
        Runs.onStreamBox(
                p ->
                    p.apply(GenerateSequence.from(0).to(1000))
                        .apply(
                            "Before",
                            Filter.by(
                                n -> {
                                  Metrics.distribution("test", "numbers").update(n);
                                  return n % 10 == 0;
                                }))
                        .apply("After", ParDo.of(new RecordCallsFn(""))),
                "--parallelism=4")
            .result();
    MetricQueryResults before =
        job.metrics().queryMetrics(MetricsFilter.builder().addStep("Before").build());
    MetricQueryResults after =
        job.metrics().queryMetrics(MetricsFilter.builder().addStep("After").build());
    assertEquals(
        DistributionResult.create(499_500, 1000, 0, 999),
        before.getDistributions().iterator().next().getCommitted());
    assertFalse(before.getCounters().iterator().hasNext());
    assertEquals(100, (long) after.getCounters().iterator().next().getCommitted());
  }

  private static final class StatefulFn extends DoFn<KV<Long, Long>, Long> {
    @StateId("seen")
    @SuppressWarnings("unused")
    private final StateSpec<ValueState<Long>> seen = StateSpecs.value();

    @ProcessElement
    public void process() {}
  }

  @Test
  public void allThatIsUnsupportedIsRefusedInOneMessage() {
    Pipeline pipeline = Runs.pipeline();
    PCollection<KV<Long, Long>> pairs = pipeline.apply(Create.of(KV.of(1L, 1L)));
    PCollection<KV<Long, Long>> sessions =
        pairs.apply(Window.into(Sessions.withGapDuration(Duration.millis(5))));
    sessions.apply("Remember", ParDo.of(new StatefulFn()));
    sessions.apply("Recall", ParDo.of(new StatefulFn()));
    String message = assertThrows(UnsupportedOperationException.class, pipeline::run).getMessage();
    for (String step : List.of("Remember", "Recall")) {
      assertThat(
          message,
          matchesPattern(
              "(?s).*" + step + "[^\n]*: state or timers in windows that have yet to merge.*"));
    }
  }
}
