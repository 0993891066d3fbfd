package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.step.BundleDuration;
import io.streambox.beam.internal.step.CoarseClock;
import io.streambox.beam.internal.step.StepFailure;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.InstructionRequest;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.InstructionResponse;
import org.apache.beam.model.pipeline.v1.MetricsApi;
import org.apache.beam.runners.fnexecution.state.StateDelegator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs one task as a Beam bundle in an SDK harness, and makes the Fn API's control requests for it:
 * process, progress, split and finalize.
 *
 * <p>gRPC's threads only put what arrives in a {@link BundleMailbox}. The task's thread does
 * everything else, so the engine sees one caller for the task.
 */
final class HarnessBundle {

  private static final Logger LOG = LoggerFactory.getLogger(HarnessBundle.class);

  /** How long to wait for the harness to checkpoint a bundle that is being abandoned. */
  private static final long MAX_STOPPING_MILLIS = 2000;

  private static final long PROGRESS_INTERVAL_MILLIS = 500;
  private static final long ADVICE_INTERVAL_MILLIS = 100;

  /**
   * A harness holds the state that it has read and changed until its bundle ends, so a bundle is
   * ended early once it has read this much.
   */
  private static final long MAX_STATE_BYTES_READ = 32 << 20;

  private final StageDescription stage;
  private final Harness harness;
  private final Stage.Host host;
  private final Engine engine;
  private final Task task;
  private final String instructionId;
  private final BundleMailbox mailbox;
  private final BundleStreams streams;
  private final StateRequests requests;

  /** The task's work items, or null if the stage is not stateful. */
  private final @Nullable WorkItems workItems;

  /** Decides when to split the bundle. It is null unless the stage runs a splittable DoFn. */
  private final @Nullable Residuals residuals;

  /** How many rows at the end of the task's input the harness has agreed to skip. */
  private int unprocessed;

  /**
   * The harness's response to the request to process the bundle, or null until that has succeeded.
   */
  private BeamFnApi.@Nullable ProcessBundleResponse response;

  /**
   * Prepares the bundle. If the task only fires timers, at most {@code maxTimers} of them are sent
   * to the harness.
   */
  HarnessBundle(
      StageDescription stage,
      Harness harness,
      Stage.Host host,
      BundleDuration duration,
      Task task,
      int maxTimers)
      throws IOException {
    this.stage = stage;
    this.harness = harness;
    this.host = host;
    this.engine = host.engine();
    this.task = task;
    this.instructionId = harness.newInstructionId();
    this.workItems =
        stage.keyed() == null ? null : new WorkItems(stage.keyed(), engine, task, maxTimers);
    this.residuals =
        stage.splittable() == null
            ? null
            : new Residuals(stage.splittable(), stage.input().wireFormat(), host, duration, task);
    this.requests = new StateRequests(stage.sideInputs(), workItems, engine, task);
    this.mailbox = new BundleMailbox(harness, host.clock());
    this.streams = new BundleStreams(instructionId, stage, harness, host, task, workItems, mailbox);
  }

  void run(List<BeamFnApi.ProcessBundleRequest.CacheToken> cacheTokens) throws Exception {
    harness.register(stage);
    StateDelegator.Registration stateRegistration =
        harness
            .state()
            .registerForProcessBundleInstructionId(
                instructionId,
                request -> {
                  CompletableFuture<BeamFnApi.StateResponse.Builder> reply =
                      new CompletableFuture<>();
                  mailbox.put(() -> reply.complete(requests.respond(request)));
                  return reply;
                });
    streams.open();
    try {

      mailbox.request(
          InstructionRequest.newBuilder()
              .setInstructionId(instructionId)
              .setProcessBundle(
                  BeamFnApi.ProcessBundleRequest.newBuilder()
                      .setProcessBundleDescriptorId(stage.id())
                      .addAllCacheTokens(cacheTokens)),
          this::acceptProcessBundleReply);
      streams.sendInput();
      serve();
      if (workItems != null) {
        // This sends the bundle's remaining changes to state and timers to the engine.
        workItems.flush();
      }
    } finally {
      streams.close();
      stateRegistration.deregister();
      if (residuals != null && response == null) {
        checkpointAbandonedBundle(residuals);
      }
    }
  }

  /**
   * Checkpoints the restriction of a bundle that is being abandoned, in the splittable DoFn's sense
   * of a split that keeps nothing. An unbounded restriction would otherwise outlive its job, in a
   * harness that shares this process.
   */
  private void checkpointAbandonedBundle(Residuals residuals) {
    boolean interrupted = Thread.interrupted();
    try {
      harness
          .send(
              splitRequest(residuals.checkpoint())
                  .setInstructionId(harness.newInstructionId())
                  .build())
          .toCompletableFuture()
          .get(MAX_STOPPING_MILLIS, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      interrupted = true;
    } catch (ExecutionException | TimeoutException | RuntimeException e) {
      LOG.debug("Could not checkpoint {}", instructionId, e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  long chunksReceived() {
    return streams.chunksReceived();
  }

  /**
   * Handles what arrives until all replies have come and all output streams have ended. Meanwhile
   * it asks for progress and for splits when they are due.
   */
  private void serve() throws Exception {
    CoarseClock clock = host.clock();
    long nextProgress = clock.deadlineIn(PROGRESS_INTERVAL_MILLIS);
    long nextAdvice = clock.deadlineIn(ADVICE_INTERVAL_MILLIS);
    while (mailbox.awaitedReplies() > 0 || streams.awaitsOutput()) {
      mailbox.runNext();
      // Besides the request to process the bundle, only one request is outstanding at a time.
      if (response != null || mailbox.awaitedReplies() > 1) {
        continue;
      }
      if (clock.millis() >= nextProgress) {
        nextProgress = clock.deadlineIn(PROGRESS_INTERVAL_MILLIS);
        requestProgress();
      } else if (residuals != null) {
        requestSplit(residuals, residuals.dueSplit());
      } else if (clock.millis() >= nextAdvice) {
        nextAdvice = clock.deadlineIn(ADVICE_INTERVAL_MILLIS);
        requestStopIfDue();
      }
    }
  }

  private void throwIfFailed(InstructionResponse reply) {
    if (!reply.getError().isEmpty()) {
      String failedStep = stage.blame(reply.getError());
      throw new StepFailure(failedStep, RemoteFailures.parse(reply.getError()));
    }
  }

  private void acceptProcessBundleReply(InstructionResponse reply) throws IOException {
    throwIfFailed(reply);
    response = reply.getProcessBundle();
    reportMetrics(response.getMonitoringInfosList());
    for (BeamFnApi.DelayedBundleApplication residual : response.getResidualRootsList()) {
      Objects.requireNonNull(residuals, "The SDK harness checkpointed a stage that cannot")
          .resumeLater(residual);
    }
  }

  /**
   * Asks for the bundle's metrics so far. Like a split request, this fails harmlessly if the bundle
   * has ended meanwhile.
   */
  private void requestProgress() {
    mailbox.request(
        InstructionRequest.newBuilder()
            .setProcessBundleProgress(
                BeamFnApi.ProcessBundleProgressRequest.newBuilder()
                    .setInstructionId(instructionId)),
        reply -> {
          if (response == null) {
            reportMetrics(reply.getProcessBundleProgress().getMonitoringInfosList());
          }
        });
  }

  /** Requests the split, unless it is null or the bundle has ended. */
  private void requestSplit(
      Residuals residuals, BeamFnApi.ProcessBundleSplitRequest.@Nullable DesiredSplit split) {
    if (split != null && response == null) {
      mailbox.request(
          splitRequest(split),
          reply -> {
            residuals.acceptSplit(split, reply.getProcessBundleSplit());
            requestSplit(residuals, residuals.retry(split, reply.getProcessBundleSplit()));
          });
    }
  }

  /**
   * Asks the harness to finish its current element and skip the elements after it, if it has read
   * too much state, or the engine advises the task to hand back its input. The engine does so when
   * a snapshot is waiting.
   */
  private void requestStopIfDue() {
    int rows = task.rowCount();
    if (rows < 2 || unprocessed > 0) {
      return;
    }
    if (requests.userStateBytesRead() < MAX_STATE_BYTES_READ
        && engine.advise(task) != Engine.Advice.HAND_BACK) {
      return;
    }
    mailbox.request(
        splitRequest(
            BeamFnApi.ProcessBundleSplitRequest.DesiredSplit.newBuilder()
                .setEstimatedInputElements(rows)
                .build()),
        reply ->
            reply
                .getProcessBundleSplit()
                .getChannelSplitsList()
                .forEach(
                    split ->
                        unprocessed = (int) Math.max(0, rows - split.getFirstResidualElement())));
  }

  /**
   * Returns how much of the task is handed back: the last rows that the harness skipped, or the
   * timers that were not sent to it.
   */
  int unprocessed() {
    return unprocessed + (workItems == null ? 0 : workItems.unsentCount());
  }

  int timerCount() {
    return workItems == null ? 0 : workItems.timerCount();
  }

  private InstructionRequest.Builder splitRequest(
      BeamFnApi.ProcessBundleSplitRequest.DesiredSplit split) {
    return InstructionRequest.newBuilder()
        .setProcessBundleSplit(
            BeamFnApi.ProcessBundleSplitRequest.newBuilder()
                .setInstructionId(instructionId)
                .putDesiredSplits(StageDescription.INPUT_TRANSFORM, split));
  }

  private void reportMetrics(List<MetricsApi.MonitoringInfo> metrics) {
    HarnessMetrics.report(metrics, /* isFinal= */ response != null, stage, host.metrics());
  }

  /** Returns how long the DoFns took to start and finish the bundle, which must have succeeded. */
  long overheadMillis() {
    return HarnessMetrics.overheadMillis(Objects.requireNonNull(response).getMonitoringInfosList());
  }

  boolean needsFinalizing() {
    return response != null && response.getRequiresFinalization();
  }

  void finalizeBundle() throws Exception {
    mailbox.request(
        InstructionRequest.newBuilder()
            .setFinalizeBundle(
                BeamFnApi.FinalizeBundleRequest.newBuilder().setInstructionId(instructionId)),
        this::throwIfFailed);
    serve();
  }
}
