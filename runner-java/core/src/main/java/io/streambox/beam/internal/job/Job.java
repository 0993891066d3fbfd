package io.streambox.beam.internal.job;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.EngineException;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.step.CoarseClock;
import io.streambox.beam.internal.step.SideInputs;
import io.streambox.beam.internal.translate.JobPlan;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import org.apache.beam.model.jobmanagement.v1.JobApi;
import org.apache.beam.runners.core.metrics.MetricsContainerStepMap;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.metrics.MetricNameFilter;
import org.apache.beam.sdk.metrics.MetricQueryResults;
import org.apache.beam.sdk.metrics.MetricResult;
import org.apache.beam.sdk.metrics.MetricResults;
import org.apache.beam.sdk.metrics.MetricsEnvironment;
import org.apache.beam.sdk.metrics.MetricsFilter;
import org.apache.beam.sdk.state.State;
import org.joda.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A running job. It owns the engine and the worker threads, and a supervisor thread that keeps the
 * JVM alive and the clock ticking. Thread-safe.
 */
public final class Job implements PipelineResult {
  private static final Logger LOG = LoggerFactory.getLogger(Job.class);
  private static final AtomicInteger JOB_COUNT = new AtomicInteger();

  /** How long a stopped job waits for user code that ignores its interrupt. */
  private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(10);

  final JobPlan plan;
  final JobSettings settings;
  final Engine engine;
  final CoarseClock clock = new CoarseClock();

  private final ResultWatch watch = new ResultWatch();
  private final String name = "streambox-" + JOB_COUNT.incrementAndGet();
  final Workers workers = new Workers(this, name, this::release);
  private final CountDownLatch released = new CountDownLatch(1);
  private final CountDownLatch ended = new CountDownLatch(1);

  // Guarded by this.
  private State verdict = State.RUNNING;
  private @Nullable Throwable failure;
  private long stoppedNanos;
  private boolean engineOpen = true;
  private final long[] lateRows;

  private Job(JobPlan plan, JobSettings settings, Engine engine) {
    this.plan = plan;
    this.settings = settings;
    this.engine = engine;

    this.lateRows = new long[plan.enginePlan().getNodesCount()];
  }

  /** Takes over {@code engine}, which runs the plan. */
  static Job start(JobPlan plan, JobSettings settings, Engine engine) {
    MetricsEnvironment.setMetricsSupported(true);
    Job job = new Job(plan, settings, engine);
    Thread supervisor = new Thread(job::supervise, job.name);
    supervisor.setDaemon(false);
    supervisor.start();
    return job;
  }

  private void supervise() {
    workers.start();
    try {
      while (!released.await(CoarseClock.TICK_MILLIS, TimeUnit.MILLISECONDS)) {
        clock.tick();
        workers.addSparesIfAllAreBlocked();
        failIfTheEngineHas();
        if (clock.hasExpired() && isPastGrace()) {
          LOG.warn("User code is still running after the job was stopped; leaving it behind");
          break;
        }
      }
    } catch (InterruptedException e) {
      stop(State.CANCELLED);
    }
    end();
    Throwable cause = failure();
    if (cause != null) {
      watch.reportIfUnwatched(JobFailedException.of(cause));
    }
  }

  /** User code may be blocked, and then no call to the engine would find out. */
  private synchronized void failIfTheEngineHas() {
    EngineException cause = engineOpen ? engine.failure() : null;
    if (cause != null) {
      fail(cause);
    }
  }

  private synchronized @Nullable Throwable failure() {
    return failure;
  }

  private synchronized boolean isPastGrace() {
    return System.nanoTime() - stoppedNanos > GRACE_NANOS;
  }

  private synchronized void end() {
    if (verdict == State.RUNNING) {
      verdict = State.DONE;
    } else if (failure != null) {

      JobFailedException thrown = JobFailedException.of(failure);
      LOG.error(thrown.getMessage(), thrown.getCause());
    }
    ended.countDown();
  }

  /** Only the first cause counts: stopping a job makes its other threads fail too. */
  synchronized void fail(Throwable cause) {
    if (verdict == State.RUNNING) {
      failure = cause;
      stop(State.FAILED);
    }
  }

  synchronized boolean isSucceeding() {
    return verdict == State.RUNNING;
  }

  synchronized void failInCleanUp(Throwable cause) {
    if (verdict != State.RUNNING) {
      LOG.warn("Clean-up failed after the job had been stopped", cause);
    }
    fail(cause);
  }

  private synchronized void stop(State reason) {
    if (verdict != State.RUNNING) {
      return;
    }
    verdict = reason;
    stoppedNanos = System.nanoTime();
    clock.expire();
    if (engineOpen) {
      engine.stop();
    }
    workers.interruptAll();
  }

  /** The last worker frees the engine, since until then one may be using its memory. */
  private void release() {
    for (AutoCloseable resource : plan.resources()) {
      try {
        resource.close();
      } catch (Throwable e) {
        failInCleanUp(e);
      }
    }
    closeEngine();
    released.countDown();
  }

  private synchronized void closeEngine() {
    readLateRows();
    engineOpen = false;
    engine.close();
    MetricsFilter late =
        MetricsFilter.builder()
            .addNameFilter(
                MetricNameFilter.named(
                    SideInputs.DROPPED_DUE_TO_LATENESS.getNamespace(),
                    SideInputs.DROPPED_DUE_TO_LATENESS.getName()))
            .build();
    for (MetricResult<Long> dropped : currentMetrics().queryMetrics(late).getCounters()) {
      LOG.warn(
          "Step '{}' dropped {} late records", dropped.getKey().stepName(), dropped.getAttempted());
    }
  }

  private void readLateRows() {
    for (int node = 0; engineOpen && node < lateRows.length; node++) {
      lateRows[node] = engine.lateRows(node);
    }
  }

  private String nameOf(int node) {
    return plan.enginePlan().getNodes(node).getName();
  }

  @Override
  public synchronized State getState() {
    watch.noteWatched();
    return ended.getCount() == 0 ? verdict : State.RUNNING;
  }

  /** Cancels it without waiting. */
  public void beginCancelling() {
    stop(State.CANCELLED);
  }

  /** Returns once the job's DoFns have been torn down and its readers closed. */
  @Override
  public State cancel() {
    stop(State.CANCELLED);
    await(Long.MAX_VALUE);
    return getState();
  }

  @Override
  public State waitUntilFinish() {
    await(Long.MAX_VALUE);
    return result();
  }

  /** As Beam specifies: null on a timeout, and a duration under a millisecond means no limit. */
  @Override
  public @Nullable State waitUntilFinish(Duration duration) {
    return await(duration.getMillis() < 1 ? Long.MAX_VALUE : duration.getMillis())
        ? result()
        : null;
  }

  private boolean await(long millis) {
    watch.noteWatched();
    try {
      return ended.await(millis, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("Interrupted while waiting for the job", e);
    }
  }

  private synchronized State result() {
    if (failure != null) {
      throw JobFailedException.of(failure);
    }
    return verdict;
  }

  /** Each query sees the latest values. They count as committed once their task has completed. */
  @Override
  public MetricResults metrics() {
    return new MetricResults() {
      @Override
      public MetricQueryResults queryMetrics(MetricsFilter filter) {
        return currentMetrics().queryMetrics(filter);
      }
    };
  }

  /** As the Job API reports them. */
  public JobApi.MetricResults portableMetrics() {
    return withMetrics(
        (attempted, committed) ->
            JobApi.MetricResults.newBuilder()
                .addAllAttempted(attempted.getMonitoringInfos())
                .addAllCommitted(committed.getMonitoringInfos())
                .build());
  }

  private MetricResults currentMetrics() {
    return withMetrics(MetricsContainerStepMap::asMetricResults);
  }

  private synchronized <T> T withMetrics(
      BiFunction<MetricsContainerStepMap, MetricsContainerStepMap, T> use) {
    MetricsContainerStepMap attempted = new MetricsContainerStepMap();
    MetricsContainerStepMap committed = new MetricsContainerStepMap();
    readLateRows();
    for (int node = 0; node < lateRows.length; node++) {
      if (lateRows[node] > 0) {
        committed
            .getContainer(nameOf(node))
            .getCounter(SideInputs.DROPPED_DUE_TO_LATENESS)
            .inc(lateRows[node]);
      }
    }
    attempted.updateAll(committed);
    workers.addMetricsTo(attempted, committed);
    // Beam throws for a metric with no committed value, so one that is only attempted gets a zero.
    MetricsContainerStepMap zeros = new MetricsContainerStepMap();
    zeros.updateAll(attempted);
    zeros.reset();
    committed.updateAll(zeros);
    return use.apply(attempted, committed);
  }
}
