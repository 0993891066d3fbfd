package io.streambox.beam.internal.step;

import java.util.List;
import org.apache.beam.runners.core.metrics.MetricsContainerImpl;
import org.apache.beam.runners.core.metrics.MetricsContainerStepMap;
import org.apache.beam.sdk.metrics.BoundedTrie;
import org.apache.beam.sdk.metrics.Counter;
import org.apache.beam.sdk.metrics.Distribution;
import org.apache.beam.sdk.metrics.Gauge;
import org.apache.beam.sdk.metrics.Histogram;
import org.apache.beam.sdk.metrics.MetricName;
import org.apache.beam.sdk.metrics.MetricsContainer;
import org.apache.beam.sdk.metrics.StringSet;
import org.apache.beam.sdk.util.HistogramData;
import org.jspecify.annotations.Nullable;

/**
 * One thread's metrics, for all steps. It stays installed as the thread's container, and moving
 * between steps only stores a number. Cells are the thread's own, so counting never contends.
 *
 * <p>Any thread may read {@link #containers}; the rest is for the owner.
 */
public final class ThreadMetrics implements MetricsContainer {
  private final List<String> stepNames;
  private final MetricsContainerStepMap containers = new MetricsContainerStepMap();
  private final @Nullable MetricsContainerImpl[] byStep;
  private int step;

  public ThreadMetrics(List<String> stepNames) {
    this.stepNames = stepNames;
    this.byStep = new MetricsContainerImpl[stepNames.size()];
  }

  void setStep(int id) {
    step = id;
  }

  public MetricsContainerStepMap containers() {
    return containers;
  }

  private MetricsContainer current() {
    MetricsContainerImpl container = byStep[step];
    if (container == null) {
      container = containers.getContainer(stepNames.get(step));
      byStep[step] = container;
    }
    return container;
  }

  @Override
  public Counter getCounter(MetricName name) {
    return current().getCounter(name);
  }

  @Override
  public Distribution getDistribution(MetricName name) {
    return current().getDistribution(name);
  }

  @Override
  public Gauge getGauge(MetricName name) {
    return current().getGauge(name);
  }

  @Override
  public StringSet getStringSet(MetricName name) {
    return current().getStringSet(name);
  }

  @Override
  public BoundedTrie getBoundedTrie(MetricName name) {
    return current().getBoundedTrie(name);
  }

  @Override
  public Histogram getHistogram(MetricName name, HistogramData.BucketType buckets) {
    return current().getHistogram(name, buckets);
  }
}
