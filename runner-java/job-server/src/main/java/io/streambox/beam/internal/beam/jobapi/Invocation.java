package io.streambox.beam.internal.beam.jobapi;

import io.streambox.beam.internal.beam.job.PortableMetrics;
import io.streambox.beam.internal.page.JobPage;
import io.streambox.beam.internal.page.WatchedJob;
import io.streambox.beam.internal.status.JobStatus;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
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
import org.apache.beam.sdk.PipelineResult;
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
 * A job as Beam's Job service sees it, and as the job page does through {@link WatchedJob}. Unlike
 * its base class, it has metrics while it runs, reports CANCELLED only once the job has stopped,
 * and can send the client any message. Thread-safe.
 */
final class Invocation extends JobInvocation implements WatchedJob {
  private static final Logger LOG = LoggerFactory.getLogger(Invocation.class);
  private static final long MAX_CANCELLING_SECONDS = 20;

  private final String name;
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
    this.name = info.jobName();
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

  /**
   * Shows the job on the server's web page through its entry there, and closes that entry once the
   * job has ended.
   */
  void showOn(JobPage.Listing listing) {
    run.watch();
    listing.show(this);
    var unused = run.done.thenRun(listing::close);
  }

  /**
   * Sends the job's clients its progress while it runs. It must be called before the job starts.
   */
  void sendProgress() {
    run.watch();
    ProgressMessages.start(this::status, ended, run::tellListeners);
  }

  @Override
  public void beginDraining() {
    run.drain();
  }

  @Override
  public void beginCancelling() {
    run.cancel();
  }

  @Override
  public CompletableFuture<Path> savepoint(Path parent, boolean stops) {
    Execution execution = run.current();
    return execution != null
        ? execution.savepoint(parent, stops)
        : CompletableFuture.failedFuture(new IllegalStateException("The job has ended"));
  }

  @Override
  public JobStatus status() {
    return run.status(name);
  }

  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized") // It waits for a change of state.
  public void cancel() {
    beginCancelling();
    if (!Uninterruptibles.awaitUninterruptibly(ended, MAX_CANCELLING_SECONDS, TimeUnit.SECONDS)) {
      LOG.warn("Job {} is still being cancelled", getId());
    }
  }

  @Override
  public JobApi.MetricResults getMetrics() {
    return run.metrics().proto();
  }

  /**
   * Gives the listener the present state and all later ones. If the earlier states of an ended job
   * were replayed, Beam's service would close the stream after the first.
   */
  @Override
  public synchronized void addStateListener(Consumer<JobApi.JobStateEvent> listener) {
    Consumer<JobApi.JobStateEvent> guarded = ignoringDisconnects(listener);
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
    run.addListener(ignoringDisconnects(listener));
    super.addMessageListener(ignoringDisconnects(listener));
  }

  /**
   * Wraps a listener, so that a client that has disconnected does not keep events from the other
   * clients.
   */
  private static <T> Consumer<T> ignoringDisconnects(Consumer<T> listener) {
    return event -> {
      try {
        listener.accept(event);
      } catch (StatusRuntimeException | IllegalStateException e) {
        LOG.debug("A client has stopped listening", e);
      }
    };
  }

  /**
   * Runs the execution for Beam's service. It drops the execution as soon as that ends, since an
   * invocation is kept long afterwards.
   */
  private static final class Run implements PortablePipelineRunner {
    private final List<JobApi.JobMessage> messages = new ArrayList<>();
    private final List<Consumer<JobApi.JobMessage>> listeners = new ArrayList<>();
    private @Nullable Execution execution;
    private PortableMetrics lastMetrics = PortableMetrics.EMPTY;

    /** Whether anything shows the job's status, in which case its last status is kept. */
    private volatile boolean isWatched;

    private @Nullable JobStatus lastStatus;
    private PipelineResult.State state = PipelineResult.State.RUNNING;
    private JobStatus.@Nullable Failure failure;
    final CompletableFuture<@Nullable Void> done = new CompletableFuture<>();

    Run(Execution execution) {
      this.execution = execution;
    }

    @Override
    public PortablePipelineResult run(RunnerApi.Pipeline pipeline, JobInfo info)
        throws Execution.Failure {
      Execution running = Objects.requireNonNull(current());
      PipelineResult.State end = PipelineResult.State.FAILED;
      try {
        end = running.run(this::publishMessage);
        return new EndedJob(end, running.metrics().proto());
      } catch (Execution.Failure e) {
        recordFailure(e.toString());
        throw e;
      } finally {
        recordEndAndDropExecution(end, running.metrics(), isWatched ? running.status() : null);
        done.complete(null);
      }
    }

    /** Has the execution keep its status up to date. It must be called before {@link #run}. */
    void watch() {
      isWatched = true;
      Objects.requireNonNull(current()).watch();
    }

    private synchronized void recordFailure(String report) {
      String[] parts = report.split("\n", 2);
      failure =
          new JobStatus.Failure(
              System.currentTimeMillis(), parts[0], parts.length == 2 ? parts[1] : "");
    }

    /**
     * Returns the job's status. If the job failed before it had a status, or its JVM died, the
     * status is completed from the final state and the failure that were recorded here.
     */
    JobStatus status(String name) {
      Execution running = current();
      JobStatus live = running == null ? null : running.status();
      synchronized (this) {
        JobStatus known = execution == null ? lastStatus : live;
        if (known == null) {
          known = new JobStatus(name, "RUNNING", /* run= */ null, List.of(), List.of());
        }
        if (execution != null || known.state().equals(state.name())) {
          return known;
        }
        List<JobStatus.Failure> errors = new ArrayList<>(known.errors());
        Optional.ofNullable(failure).ifPresent(errors::add);
        return new JobStatus(known.name(), state.name(), known.run(), known.metrics(), errors);
      }
    }

    private synchronized @Nullable Execution current() {
      return execution;
    }

    private synchronized void recordEndAndDropExecution(
        PipelineResult.State end, PortableMetrics metrics, @Nullable JobStatus status) {
      state = end;
      lastMetrics = metrics;
      lastStatus = status;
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

    synchronized PortableMetrics metrics() {
      return execution == null ? lastMetrics : execution.metrics();
    }

    /**
     * Sends text to the job's clients. It is sent as a warning, since SDKs show nothing less severe
     * by default.
     */
    private synchronized void publishMessage(String text) {
      JobApi.JobMessage message =
          JobApi.JobMessage.newBuilder()
              .setMessageText(text)
              .setImportance(JobApi.JobMessage.MessageImportance.JOB_MESSAGE_WARNING)
              .build();
      messages.add(message);
      tellListeners(message);
    }

    /** Sends a message to the present clients, without keeping it for later ones. */
    synchronized void tellListeners(JobApi.JobMessage message) {
      listeners.forEach(listener -> listener.accept(message));
    }

    synchronized void addListener(Consumer<JobApi.JobMessage> listener) {
      messages.forEach(listener);
      listeners.add(listener);
    }
  }

  /**
   * The result of a job that has ended. The components are named so that their accessors implement
   * the interface.
   */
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
