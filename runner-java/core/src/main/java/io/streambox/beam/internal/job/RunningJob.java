package io.streambox.beam.internal.job;

import io.streambox.beam.internal.beam.job.JobMetrics;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.metrics.MetricQueryResults;
import org.apache.beam.sdk.metrics.MetricResults;
import org.apache.beam.sdk.metrics.MetricsFilter;

/** A job that has started, in this process or on a cluster. Thread-safe. */
public interface RunningJob extends PipelineResult {
  /** Cancels the job, and does not wait for it to end. */
  void beginCancelling();

  /**
   * Ends the job's unbounded sources, so that all windows fire and the job finishes. Does not wait.
   */
  void beginDraining();

  /** Returns a copy of the job's metrics as they are now. */
  JobMetrics currentMetrics();

  /** Each query on the returned object sees the job's latest values. */
  @Override
  default MetricResults metrics() {
    return new MetricResults() {
      @Override
      public MetricQueryResults queryMetrics(MetricsFilter filter) {
        return currentMetrics().results().queryMetrics(filter);
      }
    };
  }
}
