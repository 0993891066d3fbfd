package io.streambox.beam.internal.beam.job;

import io.streambox.beam.internal.beam.metrics.ThreadMetrics;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.beam.model.jobmanagement.v1.JobApi;
import org.apache.beam.runners.core.metrics.MetricsContainerStepMap;
import org.apache.beam.sdk.metrics.MetricName;
import org.apache.beam.sdk.metrics.MetricQueryResults;
import org.apache.beam.sdk.metrics.MetricResult;
import org.apache.beam.sdk.metrics.MetricResults;
import org.apache.beam.sdk.util.HistogramData;

/**
 * The Beam metrics of a job, or of some of its threads, by step. Each has an attempted value, and a
 * committed value that counts only the tasks that completed. Not thread-safe.
 */
public final class JobMetrics implements Serializable {
  private final MetricsContainerStepMap attempted;
  private final MetricsContainerStepMap committed;

  public JobMetrics() {
    this(new MetricsContainerStepMap(), new MetricsContainerStepMap());
  }

  private JobMetrics(MetricsContainerStepMap attempted, MetricsContainerStepMap committed) {
    this.attempted = attempted;
    this.committed = committed;
  }

  public void add(ThreadMetrics thread) {
    thread.addTo(attempted, committed);
  }

  public void addAll(JobMetrics other) {
    attempted.updateAll(other.attempted);
    committed.updateAll(other.committed);
  }

  /** Adds to both the attempted and the committed value of a counter. */
  public void addToCounter(String step, MetricName name, long amount) {
    attempted.getContainer(step).getCounter(name).inc(amount);
    committed.getContainer(step).getCounter(name).inc(amount);
  }

  /**
   * Gives a committed value of zero to each metric that has only an attempted value. Beam would
   * otherwise throw when asked for the committed value.
   */
  public void addMissingCommitted() {
    MetricsContainerStepMap zeros = new MetricsContainerStepMap();
    zeros.updateAll(attempted);
    zeros.reset();
    committed.updateAll(zeros);
  }

  /** Returns a view whose committed values are the attempted ones. It must not be added to. */
  public JobMetrics attemptedAsCommitted() {
    return new JobMetrics(attempted, attempted);
  }

  public MetricResults results() {
    return MetricsContainerStepMap.asMetricResults(attempted, committed);
  }

  /** Returns how many values each histogram has. Beam's class for a histogram is internal. */
  public static List<MetricResult<Long>> histogramCounts(MetricQueryResults results) {
    List<MetricResult<Long>> counts = new ArrayList<>();
    results
        .getHistograms()
        .forEach(each -> counts.add(each.transform(HistogramData::getTotalCount)));
    return counts;
  }

  public PortableMetrics toPortable() {
    return new PortableMetrics(
        JobApi.MetricResults.newBuilder()
            .addAllAttempted(attempted.getMonitoringInfos())
            .addAllCommitted(committed.getMonitoringInfos())
            .build());
  }
}
