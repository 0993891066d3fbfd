package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.engine.Wire;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.step.BundleDuration;
import io.streambox.beam.internal.step.CoarseClock;
import io.streambox.beam.internal.step.StepFailure;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.Elements;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.InstructionRequest;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.InstructionResponse;
import org.apache.beam.model.pipeline.v1.MetricsApi;
import org.apache.beam.runners.core.metrics.MonitoringInfoConstants;
import org.apache.beam.runners.core.metrics.MonitoringInfoEncodings;
import org.apache.beam.runners.fnexecution.state.StateDelegator;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.UnsafeByteOperations;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One task's exchange with a harness. gRPC's threads only queue what arrives; the task's thread
 * does all the rest, so the engine sees one caller for the task.
 */
final class HarnessBundle {
  interface Action {
    void run() throws Exception;
  }

  private static final Logger LOG = LoggerFactory.getLogger(HarnessBundle.class);
  private static final int MAX_QUEUED_CHUNKS = 8;
  private static final long MAX_STOPPING_MILLIS = 2000;
  private static final long POLL_MILLIS = 20;
  private static final long PROGRESS_MILLIS = 500;
  private static final long ASK_EVERY_MILLIS = 100;
  private static final String USER_METRIC_URNS = "beam:metric:user:";
  private static final Set<String> OVERHEAD_URNS =
      Set.of(
          MonitoringInfoConstants.Urns.START_BUNDLE_MSECS,
          MonitoringInfoConstants.Urns.FINISH_BUNDLE_MSECS);

  private final StageDescription stage;
  private final Harness harness;
  private final Stage.Host host;
  private final Engine engine;
  private final Task task;
  private final String id;
  private final BlockingQueue<Action> arrivals = new LinkedBlockingQueue<>();
  private final Semaphore roomForChunks = new Semaphore(MAX_QUEUED_CHUNKS);
  private final @Nullable WorkItems workItems;
  private final @Nullable Residuals residuals;

  private final AtomicLong chunksReceived = new AtomicLong();
  private int openStreams;
  private int awaitedReplies;
  private int unprocessed;
  private BeamFnApi.@Nullable ProcessBundleResponse response;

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
    this.id = harness.newInstructionId();
    this.workItems =
        stage.keyed() == null ? null : new WorkItems(stage.keyed(), engine, task, maxTimers);
    this.residuals =
        stage.splittable() == null
            ? null
            : new Residuals(stage.splittable(), stage.input().wireFormat(), host, duration, task);
  }

  void run(List<BeamFnApi.ProcessBundleRequest.CacheToken> cacheTokens) throws Exception {
    harness.register(stage);
    StateRequests requests = new StateRequests(stage.sideInputs(), workItems, engine, task);
    StateDelegator.Registration state =
        harness
            .state()
            .registerForProcessBundleInstructionId(
                id,
                request -> {
                  CompletableFuture<BeamFnApi.StateResponse.Builder> answer =
                      new CompletableFuture<>();
                  arrivals.add(() -> answer.complete(requests.answer(request)));
                  return answer;
                });
    harness.data().register(id, new Inbound());
    try {
      openStreams = stage.outputs().size() + (workItems == null ? 0 : workItems.familyCount());
      ask(
          InstructionRequest.newBuilder()
              .setInstructionId(id)
              .setProcessBundle(
                  BeamFnApi.ProcessBundleRequest.newBuilder()
                      .setProcessBundleDescriptorId(stage.id())
                      .addAllCacheTokens(cacheTokens)),
          this::finish);
      sendInput();
      serve();
      if (workItems != null) {
        workItems.flush();
      }
    } finally {
      roomForChunks.release(Integer.MAX_VALUE / 2);
      state.deregister();
      harness.data().unregister(id);
      if (residuals != null && response == null) {
        stopReading(residuals);
      }
    }
  }

  /** An endless restriction would outlive its job in a harness that shares this process. */
  private void stopReading(Residuals work) {
    boolean interrupted = Thread.interrupted();
    try {
      harness
          .send(
              splitRequest(work.checkpoint()).setInstructionId(harness.newInstructionId()).build())
          .toCompletableFuture()
          .get(MAX_STOPPING_MILLIS, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      interrupted = true;
    } catch (ExecutionException | TimeoutException | RuntimeException e) {
      LOG.debug("Could not checkpoint {}", id, e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  long chunksReceived() {
    return chunksReceived.get();
  }

  private void serve() throws Exception {
    CoarseClock clock = host.clock();
    long nextProgress = clock.deadlineIn(PROGRESS_MILLIS);
    long nextAdvice = clock.deadlineIn(ASK_EVERY_MILLIS);
    while (awaitedReplies > 0 || openStreams > 0) {
      Action arrival = arrivals.poll(POLL_MILLIS, TimeUnit.MILLISECONDS);
      if (clock.hasExpired()) {
        throw new CancellationException("The job has been stopped");
      } else if (arrival != null) {
        arrival.run();
      } else {
        harness.checkConnected();
      }
      if (response != null || awaitedReplies > 1) {
        continue;
      }
      if (clock.millis() >= nextProgress) {
        nextProgress = clock.deadlineIn(PROGRESS_MILLIS);
        askForProgress();
      } else if (residuals != null) {
        askToSplit(residuals, residuals.dueSplit());
      } else if (clock.millis() >= nextAdvice) {
        nextAdvice = clock.deadlineIn(ASK_EVERY_MILLIS);
        askToStopIfAdvised();
      }
    }
  }

  /** Sending can block until the harness's output is read, so another thread does it. */
  private void sendInput() throws IOException {
    List<Elements> messages = new ArrayList<>();
    Elements.Data.Builder chunk =
        Elements.Data.newBuilder()
            .setInstructionId(id)
            .setTransformId(StageDescription.INPUT_TRANSFORM);
    for (int input = 0; input < task.inputs().size(); input++) {
      byte[] bytes =
          engine.toWire(
              task, input, 0, task.inputs().get(input).rowCount(), stage.input().wireFormat());
      messages.add(
          Elements.newBuilder()
              .addData(chunk.setData(UnsafeByteOperations.unsafeWrap(bytes)))
              .build());
    }
    Elements.Builder last = Elements.newBuilder().addData(chunk.clearData().setIsLast(true));
    if (workItems != null) {
      workItems.addTimers(id, last);
    }
    messages.add(last.build());
    harness.executor.execute(
        () -> {
          try {
            messages.forEach(harness.data()::send);
          } catch (RuntimeException | Error e) {
            arrivals.add(
                () -> {
                  harness.checkConnected();
                  throw new HarnessException("Could not send a bundle to the SDK harness", e);
                });
          }
        });
  }

  private final class Inbound implements DataService.Receiver {
    @Override
    public void accept(Elements.Data chunk) {
      queue(() -> receive(chunk));
    }

    @Override
    public void accept(Elements.Timers timers) {
      queue(() -> receive(timers));
    }

    private void queue(Action receipt) {
      roomForChunks.acquireUninterruptibly();
      chunksReceived.incrementAndGet();
      arrivals.add(
          () -> {
            roomForChunks.release();
            receipt.run();
          });
    }
  }

  private void receive(Elements.Data chunk) {
    StageDescription.Port port = stage.outputs().get(chunk.getTransformId());
    if (port == null) {
      throw new HarnessException(
          "The SDK harness sent to an unknown port: " + chunk.getTransformId());
    }
    if (!chunk.getData().isEmpty()) {
      Wire elements = new Wire(port.wireFormat(), chunk.getData().toByteArray());
      host.relieveDownstream(task, engine.emit(task, port.enginePort(), elements));
    }
    openStreams -= chunk.getIsLast() ? 1 : 0;
  }

  private void receive(Elements.Timers timers) throws IOException {
    Objects.requireNonNull(workItems, "The SDK harness set a timer in a stage with none")
        .setTimers(timers);
    openStreams -= timers.getIsLast() ? 1 : 0;
  }

  private interface ReplyHandler {
    void accept(InstructionResponse reply) throws IOException;
  }

  private void ask(InstructionRequest.Builder request, ReplyHandler handler) {
    if (request.getInstructionId().isEmpty()) {
      request.setInstructionId(harness.newInstructionId());
    }
    awaitedReplies++;
    var unused =
        harness
            .send(request.build())
            .whenComplete(
                (reply, error) ->
                    arrivals.add(
                        () -> {
                          awaitedReplies--;
                          handler.accept(error == null ? reply : toReply(error));
                        }));
  }

  /** Beam's client turns a reply's error into an exception; any other means that there was none. */
  private static InstructionResponse toReply(Throwable error) {
    Matcher reported =
        Pattern.compile("Error received from SDK harness for instruction [^:]*: ")
            .matcher(String.valueOf(error.getMessage()));
    if (!reported.find()) {
      HarnessException lost = Harness.lost();
      lost.addSuppressed(error);
      throw lost;
    }
    return InstructionResponse.newBuilder()
        .setError(String.valueOf(error.getMessage()).substring(reported.end()))
        .build();
  }

  private void throwIfFailed(InstructionResponse reply) {
    if (!reply.getError().isEmpty()) {
      throw new StepFailure(stage.blame(reply.getError()), RemoteFailures.parse(reply.getError()));
    }
  }

  private void finish(InstructionResponse reply) throws IOException {
    throwIfFailed(reply);
    response = reply.getProcessBundle();
    report(response.getMonitoringInfosList());
    for (BeamFnApi.DelayedBundleApplication residual : response.getResidualRootsList()) {
      Objects.requireNonNull(residuals, "The SDK harness checkpointed a stage that cannot")
          .resumeLater(residual);
    }
  }

  /** Such a request fails harmlessly if the bundle has ended meanwhile, as one to split does. */
  private void askForProgress() {
    ask(
        InstructionRequest.newBuilder()
            .setProcessBundleProgress(
                BeamFnApi.ProcessBundleProgressRequest.newBuilder().setInstructionId(id)),
        reply -> {
          if (response == null) {
            report(reply.getProcessBundleProgress().getMonitoringInfosList());
          }
        });
  }

  private void askToSplit(
      Residuals work, BeamFnApi.ProcessBundleSplitRequest.@Nullable DesiredSplit split) {
    if (split != null && response == null) {
      ask(
          splitRequest(split),
          reply -> {
            work.takeBack(split, reply.getProcessBundleSplit());
            askToSplit(work, work.retry(split, reply.getProcessBundleSplit()));
          });
    }
  }

  /** The harness then finishes the element that it is at, and skips those after it. */
  private void askToStopIfAdvised() {
    int rows = task.rowCount();
    if (rows < 2 || unprocessed > 0 || engine.advise(task) != Engine.Advice.HAND_BACK) {
      return;
    }
    ask(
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

  /** How many of the task's last rows the harness has skipped, or of its timers it was not sent. */
  int unprocessed() {
    return unprocessed + (workItems == null ? 0 : workItems.leftOut());
  }

  int timerCount() {
    return workItems == null ? 0 : workItems.timerCount();
  }

  private InstructionRequest.Builder splitRequest(
      BeamFnApi.ProcessBundleSplitRequest.DesiredSplit split) {
    return InstructionRequest.newBuilder()
        .setProcessBundleSplit(
            BeamFnApi.ProcessBundleSplitRequest.newBuilder()
                .setInstructionId(id)
                .putDesiredSplits(StageDescription.INPUT_TRANSFORM, split));
  }

  private void report(List<MetricsApi.MonitoringInfo> metrics) {
    metrics.stream()
        .filter(metric -> metric.getUrn().startsWith(USER_METRIC_URNS))
        .collect(
            Collectors.groupingBy(
                metric -> metric.getLabelsOrDefault(MonitoringInfoConstants.Labels.PTRANSFORM, "")))
        .forEach(
            (transform, ofStep) -> {
              StageDescription.Step step = stage.steps().get(transform);
              if (step != null) {
                host.metrics().report(step.id(), ofStep, response != null);
              }
            });
  }

  /** How long the harness found its DoFns starting or finishing the bundle, by sampling. */
  long overheadMillis() {
    return Objects.requireNonNull(response).getMonitoringInfosList().stream()
        .filter(metric -> OVERHEAD_URNS.contains(metric.getUrn()))
        .mapToLong(metric -> MonitoringInfoEncodings.decodeInt64Counter(metric.getPayload()))
        .sum();
  }

  boolean needsFinalizing() {
    return response != null && response.getRequiresFinalization();
  }

  void finalizeBundle() throws Exception {
    ask(
        InstructionRequest.newBuilder()
            .setFinalizeBundle(BeamFnApi.FinalizeBundleRequest.newBuilder().setInstructionId(id)),
        this::throwIfFailed);
    serve();
  }
}
