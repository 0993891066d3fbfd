package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.beam.job.JobMetrics;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.beam.sdk.metrics.MetricKey;
import org.apache.beam.sdk.metrics.MetricQueryResults;
import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.api.common.accumulators.SimpleAccumulator;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/**
 * Shows a subtask's Beam metrics among Flink's metrics, and sends them to the client in an
 * accumulator. Only the Flink task's thread may use it.
 */
final class FragmentMetrics {
  static final String ACCUMULATOR = "Beam metrics";

  private final Total total = new Total();

  /** The Flink metric group for the Beam metrics, or null if they are not shown in Flink. */
  private final @Nullable MetricGroup group;

  private final Map<MetricKey, AtomicReference<Object>> gaugeValues = new HashMap<>();

  FragmentMetrics(RuntimeContext context, boolean showsInFlink) {
    context.addAccumulator(ACCUMULATOR, total);
    group = showsInFlink ? context.getMetricGroup() : null;
  }

  /** Publishes the subtask's latest metrics. The caller must not change {@code now} afterwards. */
  void publish(JobMetrics now) {
    total.metrics = now;
    if (group != null) {
      MetricQueryResults all = now.results().allMetrics();
      all.getCounters().forEach(counter -> show(group, counter.getKey(), counter.getAttempted()));
      all.getGauges()
          .forEach(gauge -> show(group, gauge.getKey(), gauge.getAttempted().getValue()));
      all.getDistributions()
          .forEach(each -> show(group, each.getKey(), each.getAttempted().getMean()));
    }
  }

  private void show(MetricGroup parent, MetricKey key, Object value) {
    gaugeValues
        .computeIfAbsent(
            key,
            absent -> {
              AtomicReference<Object> latest = new AtomicReference<>(value);
              parent
                  .addGroup(String.valueOf(key.stepName()))
                  .addGroup(key.metricName().getNamespace())
                  .gauge(key.metricName().getName(), latest::get);
              return latest;
            })
        .set(value);
  }

  /**
   * The accumulator. Flink reads it on another thread, so its value is replaced and never changed.
   */
  private static final class Total implements SimpleAccumulator<JobMetrics> {
    volatile JobMetrics metrics = new JobMetrics();

    @Override
    public void add(JobMetrics more) {
      JobMetrics both = new JobMetrics();
      both.addAll(metrics);
      both.addAll(more);
      metrics = both.attemptedAsCommitted();
    }

    @Override
    public JobMetrics getLocalValue() {
      return metrics;
    }

    @Override
    public void resetLocal() {
      metrics = new JobMetrics();
    }

    @Override
    public void merge(Accumulator<JobMetrics, JobMetrics> other) {
      add(other.getLocalValue());
    }

    @Override
    public Total clone() {
      Total copy = new Total();
      copy.metrics = metrics;
      return copy;
    }
  }
}
