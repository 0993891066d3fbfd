package io.streambox.beam.internal.remote;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.streambox.beam.internal.engine.EncodedWindow;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.EngineException;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Page;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.engine.Wire;
import io.streambox.beam.internal.options.WorkerEndpoint;
import io.streambox.beam.internal.proto.EngineStatus;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.proto.WorkerApi;
import io.streambox.beam.internal.proto.WorkerApi.Call;
import io.streambox.beam.internal.proto.WorkerApi.Reply;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * An engine that runs in a {@code streambox-worker}. A call that returns nothing does not wait for
 * its reply. Neither does {@code emit}, which therefore returns the advice from the reply to an
 * earlier call. If such a call fails, so does the job.
 */
public final class RemoteEngine implements Engine {
  /**
   * With {@link #MAX_UNANSWERED_BYTES}, limits the calls that a task may have sent without a reply.
   */
  private static final int MAX_UNANSWERED_CALLS = 8;

  private static final long MAX_UNANSWERED_BYTES = 4 << 20;
  private static final WorkerApi.Nothing NOTHING = WorkerApi.Nothing.getDefaultInstance();
  private static final Task.Kind[] KINDS = Task.Kind.values();
  private static final Advice[] ADVICE = Advice.values();

  private record UnansweredCall(CompletableFuture<Reply> reply, int bytes) {}

  /** The calls that a running task has in flight. Only the thread that runs the task uses it. */
  private static final class RunningTask {
    final WorkerApi.Task message;
    final Deque<UnansweredCall> calls = new ArrayDeque<>();
    long unansweredBytes;
    Advice advice = Advice.CONTINUE;

    RunningTask(WorkerApi.Task message) {
      this.message = message;
    }
  }

  private final Plan plan;
  private final WorkerEndpoint endpoint;
  private final JobStream stream;
  private final Map<Long, RunningTask> running = new ConcurrentHashMap<>();

  /** Opens a job on the worker. This adds the plan and the protocol's version to {@code open}. */
  public RemoteEngine(WorkerEndpoint endpoint, Plan plan, WorkerApi.Open.Builder open) {
    this.plan = plan;
    this.endpoint = endpoint;
    this.stream =
        new JobStream(
            endpoint,
            open.setVersion(WorkerApi.Open.Version.CURRENT).setPlan(plan.toByteString()).build());
  }

  @Override
  public String describe() {
    WorkerApi.Opened opened = stream.opened;
    return Engine.describe(
            opened.getThreads(),
            opened.getMemoryBudgetBytes(),
            opened.getInstructionSet(),
            opened.getHbm())
        + ", on the worker at "
        + endpoint.address()
        + " "
        + stream.describeTransport();
  }

  @Override
  public @Nullable Task next() {
    WorkerApi.Task task = stream.awaitTask();
    return task == null ? null : begin(task);
  }

  @Override
  public @Nullable Task nextDownstream(Task task) {
    Reply reply = callAndWait(task, call().setNextDownstream(NOTHING));
    return reply.hasTask() ? begin(reply.getTask()) : null;
  }

  @Override
  public @Nullable Task fuse(Task task, int port, long timestamp) {
    Reply reply =
        callAndWait(
            task, call().setFuse(Call.Fuse.newBuilder().setPort(port).setTimestamp(timestamp)));
    return reply.hasTask() ? begin(reply.getTask()) : null;
  }

  /** Records that a task from the worker is running, and returns it in the form that hosts use. */
  private Task begin(WorkerApi.Task task) {
    running.put(task.getId(), new RunningTask(task));
    return new Task(
        task.getId(),
        task.getNode(),
        KINDS[task.getKindValue()],
        task.getFlags(),
        task.getEpoch(),
        task.getSplit(),
        task.getWatermark(),
        task.getProcessingTime(),
        toInputs(task.getInputsList()),
        toInputs(task.getWorkItemsList()),
        task.getSideInputsList().stream()
            .map(side -> new Task.SideInputStatus(side.getWatermark(), side.getUpdates()))
            .toList());
  }

  private static List<Task.Input> toInputs(List<WorkerApi.Task.Input> inputs) {
    return inputs.stream()
        .map(
            input ->
                new Task.Input(
                    input.getBundle().asReadOnlyByteBuffer().slice().order(ByteOrder.LITTLE_ENDIAN),
                    /* firstRow= */ 0,
                    input.getRowCount()))
        .toList();
  }

  @Override
  public Advice advise(Task task) {
    Advice advice = ADVICE[callAndWait(task, call().setAdvise(NOTHING)).getAdvice()];
    // This advice is newer than the advice that was saved from earlier replies, so the next emit
    // must not return that.
    find(task).advice = Advice.CONTINUE;
    return advice;
  }

  @Override
  public ByteBuffer allocate(int bytes) {
    return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  @Override
  public byte[] toWire(Task task, int input, int firstRow, int rowCount, int format) {
    WorkerApi.Task.Input sent = find(task).message.getInputs(input);
    // The worker may have sent the whole input in the wire encoding with the task, which saves a
    // call.
    if (sent.hasWire() && firstRow == 0 && rowCount == sent.getRowCount()) {
      return sent.getWire().toByteArray();
    }
    Call.ToWire.Builder rows =
        Call.ToWire.newBuilder()
            .setInput(input)
            .setFirstRow(firstRow)
            .setRowCount(rowCount)
            .setFormat(format);
    return callAndWait(task, call().setToWire(rows)).getWire().toByteArray();
  }

  @Override
  public Advice emit(Task task, int port, ByteBuffer bundle) {
    return emit(task, port, rows(bundle));
  }

  @Override
  public Advice emit(Task task, int port, Wire elements) {
    return emit(task, port, rows(elements));
  }

  private Advice emit(Task task, int port, Call.Rows.Builder rows) {
    return callAsync(task, call().setEmit(Call.Emit.newBuilder().setPort(port).setRows(rows)))
        .advice;
  }

  @Override
  public void defer(Task task, ByteBuffer bundle, int sideInput, long windowMaxTimestamp) {
    callAsync(
        task,
        call()
            .setDefer(
                Call.Defer.newBuilder()
                    .setRows(rows(bundle))
                    .setSideInput(sideInput)
                    .setWindowMaxTimestamp(windowMaxTimestamp)));
  }

  @Override
  public void resumeLater(Task task, ByteBuffer bundle, long watermark, long delayMillis) {
    callAsync(
        task, call().setResumeLater(handBack(rows(bundle), watermark).setDelayMillis(delayMillis)));
  }

  @Override
  public void resumeLater(Task task, Wire elements, long watermark, long delayMillis) {
    callAsync(
        task,
        call().setResumeLater(handBack(rows(elements), watermark).setDelayMillis(delayMillis)));
  }

  @Override
  public void share(Task task, ByteBuffer bundle, long watermark) {
    callAsync(task, call().setShare(handBack(rows(bundle), watermark)));
  }

  @Override
  public void share(Task task, Wire elements, long watermark) {
    callAsync(task, call().setShare(handBack(rows(elements), watermark)));
  }

  private static Call.HandBack.Builder handBack(Call.Rows.Builder rows, long watermark) {
    return Call.HandBack.newBuilder().setRows(rows).setWatermark(watermark);
  }

  private static Call.Rows.Builder rows(ByteBuffer bundle) {
    return Call.Rows.newBuilder()
        .setData(UnsafeByteOperations.unsafeWrap(bundle.duplicate().clear()));
  }

  private static Call.Rows.Builder rows(Wire wire) {
    return Call.Rows.newBuilder().setData(wrap(wire.elements())).setWireFormat(wire.format());
  }

  @Override
  public Page readSideInput(Task task, int sideInput, EncodedWindow window) {
    return callForPage(task, call().setReadSideInput(sideWindow(sideInput, window)));
  }

  @Override
  public long sideInputVersion(Task task, int sideInput, EncodedWindow window) {
    return callAndWait(task, call().setSideInputVersion(sideWindow(sideInput, window)))
        .getVersion();
  }

  private static Call.SideWindow.Builder sideWindow(int sideInput, EncodedWindow window) {
    return Call.SideWindow.newBuilder()
        .setSideInput(sideInput)
        .setKind(window.kind())
        .setStart(window.start())
        .setMaxTimestamp(window.maxTimestamp())
        .setEncoded(wrap(window.bytes()));
  }

  @Override
  public Page readGroup(Task task, int input) {
    return callForPage(task, call().setReadGroup(input));
  }

  @Override
  public void mutateState(Task task, byte[] mutations) {
    callAsync(task, call().setMutateState(wrap(mutations)));
  }

  @Override
  @SuppressWarnings("EnumOrdinal") // The ordinals are those of the engine's enum.
  public Page queryState(
      Task task, int workItem, byte[] firstAddress, byte[] endAddress, Detail partsToReturn) {
    return callForPage(
        task,
        call()
            .setQueryState(
                Call.QueryState.newBuilder()
                    .setWorkItem(workItem)
                    .setFirst(wrap(firstAddress))
                    .setLimit(wrap(endAddress))
                    .setDetail(partsToReturn.ordinal())));
  }

  @Override
  public Page nextPage(Task task, Page page) {
    return callForPage(
        task,
        call()
            .setReadPage(
                Call.ReadPage.newBuilder().setHandle(page.handle()).setCursor(page.nextCursor())));
  }

  @Override
  public void complete(Task task, Outcome outcome) {
    callAsync(
        task,
        call()
            .setComplete(
                Call.Complete.newBuilder()
                    .setSplitCount(outcome.splitCount())
                    .setWatermark(outcome.watermark())
                    .setCaughtUp(outcome.caughtUp())
                    .setClockAdvance(outcome.clockAdvance())
                    .setStored(outcome.stored())
                    .setFoundRecords(outcome.foundRecords())
                    .setUnprocessed(outcome.unprocessed())
                    .setFusedElements(outcome.fusedElements())
                    .setSourceBytes(outcome.sourceBytes())));
    // The caller may acknowledge input next, so the worker must have accepted all the task's
    // earlier calls. A fused task must have completed before its producer does, and the worker
    // keeps no order between the calls of two tasks.
    RunningTask done = find(task);
    while (done.calls.size() > (task.has(Task.FUSED) ? 0 : 1)) {
      takeOldestReply(done);
    }
    running.remove(task.id());
  }

  /** The flags may be {@link Task#FULL_SNAPSHOT} and {@link Task#KEEPS_PAUSED}. */
  @Override
  public void requestSnapshot(int flags) {
    stream.send(WorkerApi.HostMessage.newBuilder().setRequestSnapshot(flags).build());
  }

  @Override
  public Page readSnapshot(Task task) {
    return callForPage(task, call().setReadSnapshot(NOTHING));
  }

  @Override
  public void restore(Task task, int node, byte[] frames) {
    callAsync(
        task, call().setRestore(Call.Restore.newBuilder().setNode(node).setFrames(wrap(frames))));
  }

  @Override
  public void drain() {
    stream.send(WorkerApi.HostMessage.newBuilder().setDrain(NOTHING).build());
  }

  private static Call.Builder call() {
    return Call.newBuilder();
  }

  /**
   * Wraps the bytes without copying them. That is safe because each call is encoded before its
   * method returns.
   */
  private static ByteString wrap(byte[] bytes) {
    return UnsafeByteOperations.unsafeWrap(bytes);
  }

  private RunningTask find(Task task) {
    RunningTask found = running.get(task.id());
    if (found == null) {
      throw new EngineException("task " + task.id() + " is not running");
    }
    return found;
  }

  private Page callForPage(Task task, Call.Builder call) {
    Reply.Page page = callAndWait(task, call).getPage();
    return new Page(
        page.getValues().toByteArray(),
        /* offset= */ 0,
        page.getCount(),
        page.getHandle(),
        page.getNextCursor());
  }

  private Reply callAndWait(Task task, Call.Builder call) {
    RunningTask state = find(task);
    CompletableFuture<Reply> reply = stream.start(call.setTask(task.id()));
    while (!state.calls.isEmpty()) {
      takeOldestReply(state);
    }
    return stream.await(reply);
  }

  private RunningTask callAsync(Task task, Call.Builder call) {
    RunningTask state = find(task);
    int bytes = call.setTask(task.id()).build().getSerializedSize();
    state.calls.add(
        new UnansweredCall(stream.start(call).thenApply(reply -> failOnError(task, reply)), bytes));
    state.unansweredBytes += bytes;
    while (!state.calls.isEmpty()
        && (state.calls.peek().reply().isDone()
            || state.calls.size() > MAX_UNANSWERED_CALLS
            || state.unansweredBytes > MAX_UNANSWERED_BYTES)) {
      takeOldestReply(state);
    }
    return state;
  }

  private Reply failOnError(Task task, Reply reply) {
    if (reply.hasError() && stream.failure() == null) {
      stream.fail(
          new EngineException(
              "step '%s' failed: %s"
                  .formatted(
                      plan.getNodes(task.node()).getName(), reply.getError().toStringUtf8())));
    }
    return reply;
  }

  private void takeOldestReply(RunningTask task) {
    UnansweredCall oldest = task.calls.remove();
    task.unansweredBytes -= oldest.bytes();
    Reply reply = stream.await(oldest.reply());
    if (reply.hasAdvice()) {
      task.advice = ADVICE[reply.getAdvice()];
    }
  }

  @Override
  public EngineStatus status() {
    return stream.status();
  }

  @Override
  public @Nullable EngineException failure() {
    return stream.failure();
  }

  @Override
  public void stop() {
    stream.stop();
  }

  @Override
  public void close() {
    stream.close();
  }
}
