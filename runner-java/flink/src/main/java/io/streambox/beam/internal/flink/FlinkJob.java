package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.beam.job.JobMetrics;
import io.streambox.beam.internal.files.TemporaryFolder;
import io.streambox.beam.internal.job.JobResult;
import io.streambox.beam.internal.job.RunningJob;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.step.StepFailure;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.client.JobCancellationException;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.SerializedThrowable;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A job on a Flink cluster, as its client sees it. Thread-safe. */
final class FlinkJob implements RunningJob {
  private static final Logger LOG = LoggerFactory.getLogger(FlinkJob.class);

  private final JobClient client;
  private final @Nullable String savepointDirectory;

  /** The temporary folders of the job's file sinks. */
  private final List<TemporaryFolder> temporaryFolders;

  private final JobResult result = new JobResult();

  /** The job's final metrics, or null unless it has ended successfully. */
  private volatile @Nullable JobMetrics lastMetrics;

  private FlinkJob(
      JobClient client,
      @Nullable String savepointDirectory,
      List<TemporaryFolder> temporaryFolders) {
    this.temporaryFolders = temporaryFolders;
    this.client = client;
    this.savepointDirectory =
        savepointDirectory == null ? null : FlinkSettings.asUri(savepointDirectory);
  }

  /** Submits the job. Throws IllegalArgumentException if the cluster does not accept it. */
  static FlinkJob start(
      StreamExecutionEnvironment flink,
      JobSettings settings,
      List<TemporaryFolder> temporaryFolders) {
    URI master = settings.flink().address();
    FlinkJob job;
    try {
      job =
          new FlinkJob(
              flink.executeAsync(settings.options().getJobName()),
              settings.flink().checkpointPath(),
              temporaryFolders);
    } catch (Exception e) {
      throw new IllegalArgumentException(
          "Could not submit the job to Flink%s: %s"
              .formatted(
                  master == null ? "" : " at " + master.getAuthority(),
                  rootCauseOf(e).getMessage()),
          e);
    }
    LOG.info("Submitted the job to Flink as {}", job.client.getJobID());
    Thread awaiter = new Thread(job::awaitEnd, "streambox-flink-" + job.client.getJobID());
    awaiter.setDaemon(!settings.flink().isAttached());
    awaiter.start();
    // With no address in --flinkMaster, Flink itself started this program. Its flink run command
    // exits as soon as the program returns, so an attached job is awaited here.
    if (master == null
        && settings.flink().isAttached()
        && flink.getConfiguration().get(DeploymentOptions.ATTACHED)) {
      job.waitUntilFinish();
    }
    return job;
  }

  /** Waits for the job to end, records its result, and cleans up its temporary folders. */
  private void awaitEnd() {
    boolean hasFinished = false;
    try {
      Map<String, Object> totals = client.getJobExecutionResult().join().getAllAccumulatorResults();
      lastMetrics = metricsIn(totals);
      // Flink also reports success for a job that was stopped with a savepoint. Such a job has
      // unfinished subtasks.
      hasFinished = totals.getOrDefault(FragmentOperator.UNFINISHED_SUBTASKS, 0L).equals(0L);
      result.set(State.DONE, null);
    } catch (RuntimeException | Error e) {
      boolean wasCancelled =
          ExceptionUtils.findThrowable(e, JobCancellationException.class).isPresent();
      result.set(wasCancelled ? State.CANCELLED : State.FAILED, wasCancelled ? null : causeIn(e));
    }
    try {
      for (TemporaryFolder folder : temporaryFolders) {
        // A job that did not finish may be resumed, so a folder that still has files is then kept.
        folder.cleanUp(/* mayBeResumed= */ !hasFinished);
      }
    } finally {
      result.markEnded();
    }
    // If main returns without having seen a failure, this prints it as an uncaught exception.
    result.reportUnobservedFailure();
  }

  /**
   * Returns the failure of a step, if one is in the chain of causes, or else the innermost cause
   * inside Flink's wrappers.
   */
  private static Throwable causeIn(Throwable wrapped) {
    Throwable cause = wrapped;
    while (!(cause instanceof StepFailure)) {
      Throwable inner =
          cause instanceof SerializedThrowable sent
              ? sent.deserializeError(JavaSerialization.userClassLoader())
              : cause;
      inner = cause.equals(inner) ? cause.getCause() : inner;
      if (inner == null) {
        break;
      }
      cause = inner;
    }
    return cause;
  }

  static Throwable rootCauseOf(Throwable error) {
    return ExceptionUtils.findThrowable(error, each -> each.getCause() == null).orElse(error);
  }

  private static JobMetrics metricsIn(Map<String, Object> accumulators) {
    return accumulators.get(FragmentMetrics.ACCUMULATOR) instanceof JobMetrics metrics
        ? metrics
        : new JobMetrics();
  }

  /**
   * Returns the final metrics if the job is done, and otherwise asks the cluster for the current
   * ones. Attempted values are also reported as committed values.
   */
  @Override
  public JobMetrics currentMetrics() {
    JobMetrics last = lastMetrics;
    return last != null ? last : metricsIn(client.getAccumulators().join());
  }

  private void warnIfItFails(String request, CompletableFuture<?> answer) {
    var unused =
        answer.exceptionally(
            error -> {
              if (!result.hasEnded()) {
                LOG.warn("Could not {} the job: {}", request, rootCauseOf(error).getMessage());
              }
              return null;
            });
  }

  @Override
  public void beginCancelling() {
    warnIfItFails("cancel", client.cancel());
  }

  /** Stops the job with a savepoint, since that is the only way in which Flink drains a job. */
  @Override
  public void beginDraining() {
    warnIfItFails(
        "drain",
        client.stopWithSavepoint(
            /* advanceToEndOfEventTime= */ true,
            savepointDirectory,
            SavepointFormatType.CANONICAL));
  }

  @Override
  public State getState() {
    return result.observeState();
  }

  @Override
  public State cancel() {
    if (!result.hasEnded()) {
      beginCancelling();
    }
    return result.awaitFinalState();
  }

  @Override
  public State waitUntilFinish() {
    return result.waitUntilFinish();
  }

  @Override
  public @Nullable State waitUntilFinish(org.joda.time.Duration duration) {
    return result.waitUntilFinish(duration);
  }
}
