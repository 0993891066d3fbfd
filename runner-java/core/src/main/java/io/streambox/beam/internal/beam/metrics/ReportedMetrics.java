package io.streambox.beam.internal.beam.metrics;

import java.util.List;
import org.apache.beam.model.pipeline.v1.MetricsApi;
import org.apache.beam.runners.core.metrics.BoundedTrieCell;
import org.apache.beam.runners.core.metrics.CounterCell;
import org.apache.beam.runners.core.metrics.DistributionCell;
import org.apache.beam.runners.core.metrics.GaugeCell;
import org.apache.beam.runners.core.metrics.HistogramCell;
import org.apache.beam.runners.core.metrics.MetricsContainerImpl;
import org.apache.beam.runners.core.metrics.StringSetCell;
import org.apache.beam.sdk.metrics.MetricName;
import org.apache.beam.sdk.util.HistogramData;

/**
 * The user metrics that a harness has reported for one step. Their names are reduced to the
 * namespace and name that the user gave, so that they match the metrics of compiled steps.
 */
final class ReportedMetrics extends MetricsContainerImpl {
  ReportedMetrics(String step, Iterable<MetricsApi.MonitoringInfo> metrics) {
    super(step);
    // Given the whole list, update() would stop at the first metric that is empty.
    metrics.forEach(metric -> update(List.of(metric)));
  }

  private static MetricName plain(MetricName name) {
    return MetricName.named(name.getNamespace(), name.getName());
  }

  @Override
  public CounterCell getCounter(MetricName name) {
    return super.getCounter(plain(name));
  }

  @Override
  public DistributionCell getDistribution(MetricName name) {
    return super.getDistribution(plain(name));
  }

  @Override
  public GaugeCell getGauge(MetricName name) {
    return super.getGauge(plain(name));
  }

  @Override
  public StringSetCell getStringSet(MetricName name) {
    return super.getStringSet(plain(name));
  }

  @Override
  public BoundedTrieCell getBoundedTrie(MetricName name) {
    return super.getBoundedTrie(plain(name));
  }

  @Override
  public HistogramCell getHistogram(MetricName name, HistogramData.BucketType buckets) {
    return super.getHistogram(plain(name), buckets);
  }
}
