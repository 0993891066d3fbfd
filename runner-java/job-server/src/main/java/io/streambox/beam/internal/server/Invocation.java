package io.streambox.beam.internal.server;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.apache.beam.model.jobmanagement.v1.JobApi;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.runners.fnexecution.provisioning.JobInfo;
import org.apache.beam.runners.jobsubmission.JobInvocation;
import org.apache.beam.runners.jobsubmission.PortablePipelineResult;
import org.apache.beam.runners.jobsubmission.PortablePipelineRunner;
import org.apache.beam.sdk.metrics.MetricResults;
import org.apache.beam.sdk.state.State;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.StatusRuntimeException;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.util.concurrent.ListeningExecutorService;
import org.apache.beam.vendor.guava.v32_1_2_jre.com.google.common.util.concurrent.Uninterruptibles;
import org.joda.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A job as Beam's Job service sees it. Unlike its base class it has metrics while it runs, says
 * CANCELLED only once it has stopped, and can send any message. Thread-safe.
 */
final class Invocation extends JobInvocation {
  private static final Logger LOG = LoggerFactory.getLogger(Invocation.class);
  private static final long MOST_CANCELLING_SECONDS = 20;

  private final Run run;
  private final CountDownLatch ended = new CountDownLatch(1);

  Invocation(
      JobInfo info,
      ListeningExecutorService executor,
      RunnerApi.Pipeline pipeline,
      Execution execution) {
    this(info, executor, pipeline, new Run(execution));
  }

  private Invocation(
      JobInfo info, ListeningExecutorService executor, RunnerApi.Pipeline pipeline, Run run) {
    super(info, executor, pipeline, run);
    this.run = run;
    addStateListener(
        event -> {
          if (isTerminated(event.getState())) {
            LOG.info("Job {} is {}", getId(), event.getState());
            ended.countDown();
          }
        });
  }

  boolean hasEnded() {
    return ended.getCount() == 0;
  }

  void beginDraining() {
    run.drain();
  }

  void beginCancelling() {
    run.cancel();
  }

  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized") // It waits for a change of state.
  public void cancel() {
    beginCancelling();
    if (!Uninterruptibles.awaitUninterruptibly(ended, MOST_CANCELLING_SECONDS, TimeUnit.SECONDS)) {
      LOG.warn("Job {} is still being cancelled", getId());
    }
  }

  @Override
  public JobApi.MetricResults getMetrics() {
    return run.metrics();
  }

  /**
   * Starts from the present state. Given the past of an ended job, Beam's service would hang up
   * after its first.
   */
  @Override
  public synchronized void addStateListener(Consumer<JobApi.JobStateEvent> listener) {
    Consumer<JobApi.JobStateEvent> guarded = ignoringHangUps(listener);
    AtomicBoolean isReplaying = new AtomicBoolean(true);
    super.addStateListener(
        event -> {
          if (!isReplaying.get()) {
            guarded.accept(event);
          }
        });
    isReplaying.set(false);
    guarded.accept(getStateEvent());
  }

  @Override
  public synchronized void addMessageListener(Consumer<JobApi.JobMessage> listener) {
    run.addListener(ignoringHangUps(listener));
    super.addMessageListener(ignoringHangUps(listener));
  }

  /** One client that has gone must not keep the news from the rest. */
  private static <T> Consumer<T> ignoringHangUps(Consumer<T> listener) {
    return event -> {
      try {
        listener.accept(event);
      } catch (StatusRuntimeException | IllegalStateException e) {
        LOG.debug("A client has stopped listening", e);
      }
    };
  }

  /** Lets go of the execution as it ends, since an invocation is kept long after. */
  private static final class Run implements PortablePipelineRunner {
    private final List<JobApi.JobMessage> messages = new ArrayList<>();
    private final List<Consumer<JobApi.JobMessage>> listeners = new ArrayList<>();
    private @Nullable Execution execution;
    private JobApi.MetricResults lastMetrics = JobApi.MetricResults.getDefaultInstance();

    Run(Execution execution) {
      this.execution = execution;
    }

    @Override
    public PortablePipelineResult run(RunnerApi.Pipeline pipeline, JobInfo info)
        throws Execution.Failure {
      Execution running = Objects.requireNonNull(current());
      try {
        return new EndedJob(running.run(this::tell), running.metrics());
      } finally {
        forget(running.metrics());
      }
    }

    private synchronized @Nullable Execution current() {
      return execution;
    }

    private synchronized void forget(JobApi.MetricResults metrics) {
      lastMetrics = metrics;
      execution = null;
    }

    synchronized void cancel() {
      if (execution != null) {
        execution.cancel();
      }
    }

    synchronized void drain() {
      if (execution != null) {
        execution.drain();
      }
    }

    synchronized JobApi.MetricResults metrics() {
      return execution == null ? lastMetrics : execution.metrics();
    }

    /** As a warning, since SDKs show nothing less by default. */
    private synchronized void tell(String text) {
      JobApi.JobMessage message =
          JobApi.JobMessage.newBuilder()
              .setMessageText(text)
              .setImportance(JobApi.JobMessage.MessageImportance.JOB_MESSAGE_WARNING)
              .build();
      messages.add(message);
      listeners.forEach(listener -> listener.accept(message));
    }

    synchronized void addListener(Consumer<JobApi.JobMessage> listener) {
      messages.forEach(listener);
      listeners.add(listener);
    }
  }

  private record EndedJob(State getState, JobApi.MetricResults portableMetrics)
      implements PortablePipelineResult {
    @Override
    public State cancel() {
      return getState;
    }

    @Override
    public State waitUntilFinish() {
      return getState;
    }

    @Override
    public State waitUntilFinish(Duration duration) {
      return getState;
    }

    @Override
    public MetricResults metrics() {
      throw new UnsupportedOperationException("The Job API asks only for portable metrics");
    }
  }
}
