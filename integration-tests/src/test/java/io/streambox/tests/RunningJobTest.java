package io.streambox.tests;

import static io.streambox.tests.support.ScriptedSource.at;
import static io.streambox.tests.support.ScriptedSource.idle;
import static io.streambox.tests.support.ScriptedSource.watermark;
import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.OnCompiledAndFnApiStages;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import io.streambox.tests.support.ScriptedSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.metrics.DistributionResult;
import org.apache.beam.sdk.metrics.GaugeResult;
import org.apache.beam.sdk.metrics.MetricNameFilter;
import org.apache.beam.sdk.metrics.MetricQueryResults;
import org.apache.beam.sdk.metrics.MetricResult;
import org.apache.beam.sdk.metrics.Metrics;
import org.apache.beam.sdk.metrics.MetricsFilter;
import org.apache.beam.sdk.metrics.StringSetResult;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;
import org.junit.Test;

/**
 * What can be seen of a job whose source has gone idle.
 *
 * <p>Each test runs on compiled stages, and again over the Fn API.
 */
public class RunningJobTest extends OnCompiledAndFnApiStages {
  private PCollection<Long> threeNumbersThenSilence() {
    List<ScriptedSource.Event<Long>> script =
        List.of(at(1, 4L), at(2, 6L), at(15, 8L), watermark(10), idle());
    return Runs.pipeline(flags("--parallelism=8"))
        .apply(ScriptedSource.read(VarLongCoder.of(), List.of(script)));
  }

  @Test
  public void oneIdleSplitAmongManyThreadsMovesTheWatermark() throws Exception {
    PCollection<Long> numbers = threeNumbersThenSilence();
    Outputs<Long> sums =
        Outputs.of(
            numbers
                .apply(Window.into(FixedWindows.of(Duration.millis(10))))
                .apply(Sum.longsGlobally().withoutDefaults()));
    PipelineResult job = numbers.getPipeline().run();
    Runs.await(() -> !sums.values().isEmpty());

    assertEquals(PipelineResult.State.CANCELLED, job.cancel());
    assertEquals(List.of(10L), sums.values());
  }

  static void measure(long number) {
    Metrics.counter("test", "sum").inc(number);
    Metrics.distribution("test", "spread").update(number);
    Metrics.gauge("test", "parity").set(number % 2 + 1);
    Metrics.stringSet("test", "names").add("n" + number);
    Metrics.boundedTrie("test", "paths").add("numbers", "n" + number);
  }

  private static final class MeasureFn extends DoFn<Long, Void> {
    @ProcessElement
    public void process(@Element Long number) {
      measure(number);
    }
  }

  /** Returns each metric's attempted value, followed by its committed value. */
  private static <T, V> List<V> values(Iterable<MetricResult<T>> results, Function<T, V> read) {
    List<V> values = new ArrayList<>();
    for (MetricResult<T> result : results) {
      values.add(read.apply(result.getAttempted()));
      values.add(read.apply(result.getCommitted()));
    }
    return values;
  }

  @Test
  public void everyKindOfMetricIsAttemptedAndCommitted() throws Exception {
    PCollection<Long> numbers = threeNumbersThenSilence();
    numbers.apply(ParDo.of(new MeasureFn()));
    PipelineResult job = numbers.getPipeline().run();
    MetricsFilter ours =
        MetricsFilter.builder().addNameFilter(MetricNameFilter.inNamespace("test")).build();
    Runs.await(
        () ->
            values(job.metrics().queryMetrics(ours).getCounters(), sum -> sum)
                .equals(List.of(18L, 18L)));
    MetricQueryResults metrics = job.metrics().queryMetrics(ours);
    assertEquals(PipelineResult.State.RUNNING, job.getState());
    job.cancel();

    assertEquals(
        Collections.nCopies(2, DistributionResult.create(18, 3, 4, 8)),
        values(metrics.getDistributions(), spread -> spread));
    assertEquals(List.of(1L, 1L), values(metrics.getGauges(), GaugeResult::getValue));
    assertEquals(
        Collections.nCopies(2, Set.of("n4", "n6", "n8")),
        values(metrics.getStringSets(), StringSetResult::getStringSet));
    assertEquals(
        List.of(3, 3), values(metrics.getBoundedTries(), paths -> paths.getResult().size()));
  }
}
