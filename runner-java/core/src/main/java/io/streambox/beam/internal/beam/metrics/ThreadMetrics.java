package io.streambox.beam.internal.beam.metrics;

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
import org.apache.beam.sdk.metrics.MetricsEnvironment;
import org.apache.beam.sdk.metrics.StringSet;
import org.apache.beam.sdk.util.HistogramData;
import org.jspecify.annotations.Nullable;

/**
 * One thread's user metrics, for all steps. It stays installed as the thread's MetricsContainer, so
 * moving between steps only stores the step's number. Each thread has its own metric cells, so
 * counting never contends.
 *
 * <p>Any thread may call {@link #addTo}, {@link #stepName} and {@link #committedFor}, and get a
 * metric. The other methods are for the thread that owns this object.
 */
public final class ThreadMetrics implements MetricsContainer {
  private final List<String> stepNames;
  private final MetricsContainerStepMap committed = new MetricsContainerStepMap();

  // The metrics that the running task has reported, by step id. pendingSteps lists the ids that
  // have a container in pending, and interim has a harness's latest reports that are not final. The
  // owning thread changes these three fields only while it holds this object's lock.
  private final @Nullable MetricsContainerImpl[] pending;
  private final List<Integer> pendingSteps = new ArrayList<>();
  private final Map<Integer, MetricsContainerImpl> interim = new HashMap<>();
  private int currentStep;

  // Counters and distributions are often updated for every element. The running task's are kept in
  // these cheaper cells, and not in pending.
  private final LocalCells<LocalCell.OfCounter> counters =
      new LocalCells<>(LocalCell.OfCounter::new);
  private final LocalCells<LocalCell.OfDistribution> distributions =
      new LocalCells<>(LocalCell.OfDistribution::new);

  /** Some connectors lend their container to other threads, which must not use the local cells. */
  private @Nullable Thread owner;

  public ThreadMetrics(List<String> stepNames) {
    this.stepNames = stepNames;
    this.pending = new MetricsContainerImpl[stepNames.size()];
  }

  /** Makes this the calling thread's container, and that thread its owner. */
  public void install() {
    owner = Thread.currentThread();
    MetricsEnvironment.setMetricsSupported(true);
    MetricsEnvironment.setCurrentContainer(this);
  }

  /** Attributes the metrics that follow to the step with this id. */
  public void setStep(int id) {
    currentStep = id;
  }

  /**
   * Returns the name of the compiled step that the thread entered last. Another thread may see a
   * stale value.
   */
  public String stepName() {
    return stepNames.get(currentStep);
  }

  /**
   * Records what a harness reports for the step {@code id} in a Beam bundle. The report replaces
   * any earlier one for the step that was not final.
   */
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

  /**
   * Marks the metrics that have been reported so far as committed, because their task has
   * succeeded.
   */
  public synchronized void commit() {
    addPendingTo(committed);
    pendingSteps.forEach(id -> pending[id] = null);
    pendingSteps.clear();
    counters.drain(cell -> addCellTo(committed, cell));
    distributions.drain(cell -> addCellTo(committed, cell));
  }

  /** Returns the container of a step's committed metrics, which is thread-safe. */
  MetricsContainer committedFor(int id) {
    return committed.getContainer(stepNames.get(id));
  }

  /** Adds this thread's metrics to the totals of a job. */
  public synchronized void addTo(
      MetricsContainerStepMap allAttempted, MetricsContainerStepMap allCommitted) {
    allCommitted.updateAll(committed);
    allAttempted.updateAll(committed);
    addPendingTo(allAttempted);
    counters.forEach(cell -> addCellTo(allAttempted, cell));
    distributions.forEach(cell -> addCellTo(allAttempted, cell));
    interim.forEach((id, reported) -> allAttempted.update(stepNames.get(id), reported));
  }

  private void addPendingTo(MetricsContainerStepMap all) {
    pendingSteps.forEach(id -> all.update(stepNames.get(id), Objects.requireNonNull(pending[id])));
  }

  private void addCellTo(MetricsContainerStepMap all, LocalCell cell) {
    cell.addTo(all.getContainer(stepNames.get(cell.step)));
  }

  @SuppressWarnings("ReferenceEquality")
  private boolean isOnOwnThread() {
    return Thread.currentThread() == owner;
  }

  private MetricsContainer current() {
    MetricsContainerImpl container = pending[currentStep];
    return container != null ? container : pendingFor(currentStep);
  }

  @Override
  public Counter getCounter(MetricName name) {
    return isOnOwnThread() ? counters.get(currentStep, name) : current().getCounter(name);
  }

  @Override
  public Distribution getDistribution(MetricName name) {
    return isOnOwnThread() ? distributions.get(currentStep, name) : current().getDistribution(name);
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
