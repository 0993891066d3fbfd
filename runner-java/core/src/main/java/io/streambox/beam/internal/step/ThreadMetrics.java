package io.streambox.beam.internal.step;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.beam.model.pipeline.v1.MetricsApi;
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
 * <p>Any thread may call {@link #addTo}; the rest is for the owner.
 */
public final class ThreadMetrics implements MetricsContainer {
  private final List<String> stepNames;
  private final MetricsContainerStepMap committed = new MetricsContainerStepMap();

  // What the running task has reported, by step. The owner changes these only under the lock.
  private final @Nullable MetricsContainerImpl[] pending;
  private final List<Integer> pendingSteps = new ArrayList<>();
  private final Map<Integer, MetricsContainerImpl> interim = new HashMap<>();
  private int step;

  // A step that counts usually does so for each element, and with one counter.
  private @Nullable MetricsContainer lastContainer;
  private @Nullable MetricName lastName;
  private @Nullable Counter lastCounter;

  public ThreadMetrics(List<String> stepNames) {
    this.stepNames = stepNames;
    this.pending = new MetricsContainerImpl[stepNames.size()];
  }

  public void setStep(int id) {
    step = id;
  }

  /** The compiled step that the thread entered last. Any thread may ask, and be told late. */
  public String stepName() {
    return stepNames.get(step);
  }

  /** Takes a harness's figures for a step in one bundle. They replace any that were not final. */
  public synchronized void report(
      int id, Iterable<MetricsApi.MonitoringInfo> metrics, boolean isFinal) {
    MetricsContainerImpl reported = new ReportedMetrics(stepNames.get(id), metrics);
    if (isFinal) {
      interim.remove(id);
      pendingFor(id).update(reported);
    } else {
      interim.put(id, reported);
    }
  }

  private synchronized MetricsContainerImpl pendingFor(int id) {
    MetricsContainerImpl container = pending[id];
    if (container == null) {
      pendingSteps.add(id);
      pending[id] = container = new MetricsContainerImpl(stepNames.get(id));
    }
    return container;
  }

  /** The work that has been reported so far has succeeded. */
  public synchronized void commit() {
    addPendingTo(committed);
    pendingSteps.forEach(id -> pending[id] = null);
    pendingSteps.clear();
  }

  public synchronized void addTo(
      MetricsContainerStepMap allAttempted, MetricsContainerStepMap allCommitted) {
    allCommitted.updateAll(committed);
    allAttempted.updateAll(committed);
    addPendingTo(allAttempted);
    interim.forEach((id, reported) -> allAttempted.update(stepNames.get(id), reported));
  }

  private void addPendingTo(MetricsContainerStepMap all) {
    pendingSteps.forEach(id -> all.update(stepNames.get(id), Objects.requireNonNull(pending[id])));
  }

  private MetricsContainer current() {
    MetricsContainerImpl container = pending[step];
    return container != null ? container : pendingFor(step);
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public Counter getCounter(MetricName name) {
    MetricsContainer container = current();
    if (lastCounter == null || container != lastContainer || name != lastName) {
      lastCounter = container.getCounter(name);
      lastContainer = container;
      lastName = name;
    }
    return lastCounter;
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
