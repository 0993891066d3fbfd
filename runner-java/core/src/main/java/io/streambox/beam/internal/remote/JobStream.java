package io.streambox.beam.internal.remote;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.ByteString;
import io.streambox.beam.internal.beam.grpc.GrpcClient;
import io.streambox.beam.internal.beam.grpc.GrpcException;
import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.EngineException;
import io.streambox.beam.internal.options.WorkerEndpoint;
import io.streambox.beam.internal.proto.EngineStatus;
import io.streambox.beam.internal.proto.WorkerApi;
import io.streambox.beam.internal.threads.Daemons;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One job's stream to a worker, its data channel, and a thread that checks that the worker is
 * alive. Thread-safe. Waits ignore interrupts, as the embedded engine's do; they all end if the
 * worker is lost.
 */
final class JobStream implements AutoCloseable {
  private static final long CHECK_EVERY_MILLIS = 1000;
  private static final WorkerApi.HostMessage CREDIT =
      WorkerApi.HostMessage.newBuilder().setCredit(WorkerApi.Nothing.getDefaultInstance()).build();

  final WorkerApi.Opened opened;

  private final WorkerChannel channel;
  private final GrpcClient.Sender<WorkerApi.HostMessage> outbound;
  private final CompletableFuture<WorkerApi.Opened> opening = new CompletableFuture<>();
  private final CountDownLatch closed = new CountDownLatch(1);
  private final AtomicLong lastCall = new AtomicLong();
  private final Map<Long, CompletableFuture<WorkerApi.Reply>> unanswered =
      new ConcurrentHashMap<>();

  /** An empty one says that there will be no more, and is left for the next thread to find. */
  private final BlockingQueue<Optional<WorkerApi.Task>> tasks = new LinkedBlockingQueue<>();

  private final AtomicReference<@Nullable EngineException> failure = new AtomicReference<>();
  private volatile @Nullable EngineStatus status;
  private volatile boolean over;

  /** If so, losing the worker no longer matters. */
  private volatile boolean endedWell;

  /** Null while the stream carries everything. */
  private volatile @Nullable DataChannel data;

  /** Why each that was tried before the one in use was not taken. */
  private final List<String> refusedTransports = new ArrayList<>();

  private final WorkerApi.Transport transport;

  /** Guarded by {@code outbound}. */
  private boolean isHalfClosed;

  JobStream(WorkerEndpoint endpoint, WorkerApi.Open open) {
    channel = new WorkerChannel(endpoint);
    outbound = channel.run(new Inbound());
    sendControl(WorkerApi.HostMessage.newBuilder().setOpen(open).build());
    try {
      opened =
          Uninterruptibles.getUninterruptibly(
              opening, WorkerChannel.MAX_SILENT_SECONDS, TimeUnit.SECONDS);
    } catch (ExecutionException | TimeoutException e) {
      fail(channel.timedOut(e));
      EngineException cause = thrown();
      channel.close();
      throw cause;
    }
    Daemons.start("streambox-worker-watchdog", this::watch);
    transport = takeFirstTransport(endpoint);
  }

  private WorkerApi.Transport takeFirstTransport(WorkerEndpoint endpoint) {
    for (WorkerApi.Transport choice : endpoint.transports()) {
      try {
        if (choice != WorkerApi.Transport.GRPC) {
          use(
              new DataChannel(
                  choice, endpoint.address(), () -> channel.invite(opened.getJob(), choice)));
        }
        return choice;
      } catch (EngineException e) {
        refusedTransports.add(DataChannel.nameOf(choice) + ": " + e.getMessage());
      }
    }
    stop();
    close();
    throw new EngineException(
        "The worker at "
            + endpoint.address()
            + " cannot be used with --streamboxTransport="
            + refusedTransports.get(0));
  }

  private void use(DataChannel connected) {
    data = connected;
    sendControl(WorkerApi.HostMessage.newBuilder().setUseChannel(connected.ticket).build());
    Daemons.start(
        "streambox-worker-data",
        () -> {
          try {
            while (true) {
              dispatch(connected.receive());
            }
          } catch (RuntimeException | Error e) {
            loseWorker(e);
          }
        });
  }

  private void loseWorker(Throwable cause) {
    fail(channel.unreachable("its data channel: " + cause.getMessage(), cause));
  }

  /** For a person to read. */
  String describeTransport() {
    StringBuilder text = new StringBuilder("over " + DataChannel.nameOf(transport));
    refusedTransports.forEach(refusal -> text.append("\n    not ").append(refusal));
    return text.toString();
  }

  /** gRPC's own pings may not be this frequent, and a large message holds up the job's stream. */
  private void watch() {
    WorkerApi.StatusRequest request =
        WorkerApi.StatusRequest.newBuilder().setJob(opened.getJob()).build();
    try {
      while (!closed.await(CHECK_EVERY_MILLIS, TimeUnit.MILLISECONDS)) {
        channel.status(request).getJobsList().forEach(job -> updateStatus(job.getEngineStatus()));
      }
    } catch (InterruptedException | RuntimeException | Error e) {
      fail(channel.explain(e));
      channel.close();
    }
  }

  /** They come by two ways, and so not always in order. */
  private synchronized void updateStatus(ByteString serialized) {
    EngineStatus next = Engine.parseStatus(serialized.asReadOnlyByteBuffer());
    EngineStatus last = status;
    if (last == null || next.getTakenNanos() >= last.getTakenNanos()) {
      status = next;
    }
  }

  /** Up to a second old until the job has ended. */
  EngineStatus status() {
    return Objects.requireNonNull(status);
  }

  /** Null once the job is over. */
  WorkerApi.@Nullable Task awaitTask() {
    if (!over) {
      send(CREDIT);
    }
    Optional<WorkerApi.Task> task = Uninterruptibles.takeUninterruptibly(tasks);
    if (task.isEmpty()) {
      tasks.add(task);
    }
    if (failure() != null) {
      throw thrown();
    }
    return over ? null : task.orElse(null);
  }

  CompletableFuture<WorkerApi.Reply> start(WorkerApi.Call.Builder call) {
    CompletableFuture<WorkerApi.Reply> reply = new CompletableFuture<>();
    unanswered.put(call.setId(lastCall.incrementAndGet()).getId(), reply);
    if (failure.get() != null) {
      throw thrown();
    }
    send(WorkerApi.HostMessage.newBuilder().setCall(call).build());
    return reply;
  }

  WorkerApi.Reply await(CompletableFuture<WorkerApi.Reply> pending) {
    WorkerApi.Reply reply = pending.join();
    if (reply.hasError()) {
      throw failure.get() != null ? thrown() : new EngineException(reply.getError());
    }
    return reply;
  }

  void send(WorkerApi.HostMessage message) {
    DataChannel connected = data;
    if (connected == null) {
      sendControl(message);
      return;
    }
    try {
      connected.send(message);
    } catch (EngineException e) {
      // The thread that receives is first given what the worker had to say, and then reports this.
    }
  }

  private void sendControl(WorkerApi.HostMessage message) {
    synchronized (outbound) {
      if (!isHalfClosed) {
        outbound.send(message);
      }
    }
  }

  void stop() {
    endTasks();
    sendControl(
        WorkerApi.HostMessage.newBuilder().setStop(WorkerApi.Nothing.getDefaultInstance()).build());
  }

  private void endTasks() {
    over = true;
    tasks.add(Optional.empty());
  }

  /** Only the first cause counts. */
  void fail(EngineException cause) {
    failure.compareAndSet(null, cause);
    endTasks();
    opening.completeExceptionally(cause);
    WorkerApi.Reply reply =
        WorkerApi.Reply.newBuilder().setError(String.valueOf(thrown().getMessage())).build();
    unanswered.values().forEach(call -> call.complete(reply));
    closeDataChannel();
  }

  /** That also frees the threads that are waiting to send. */
  private void closeDataChannel() {
    DataChannel connected = data;
    if (connected != null) {
      connected.close();
    }
  }

  @Nullable EngineException failure() {
    return endedWell ? null : failure.get();
  }

  /** With the stack of the thread that finds out. */
  private EngineException thrown() {
    return Objects.requireNonNull(failure.get()).copy();
  }

  /** Returns once the worker has freed the job's memory, or has been given up on. */
  @Override
  public void close() {
    synchronized (outbound) {
      if (!isHalfClosed) {
        outbound.halfClose();
      }
      isHalfClosed = true;
    }
    var unused =
        Uninterruptibles.awaitUninterruptibly(
            closed, WorkerChannel.MAX_SILENT_SECONDS, TimeUnit.SECONDS);
    channel.close();
    closeDataChannel();
  }

  private void dispatch(WorkerApi.WorkerMessage message) {
    switch (message.getKindCase()) {
      case OPENED -> {
        updateStatus(message.getOpened().getEngineStatus());
        opening.complete(message.getOpened());
      }
      case TASK -> tasks.add(Optional.of(message.getTask()));
      case REPLY ->
          Objects.requireNonNull(
                  unanswered.remove(message.getReply().getCall()),
                  "The worker answered a call that was not made")
              .complete(message.getReply());
      case ENDED -> end(message.getEnded());
      case KIND_NOT_SET ->
          throw new IllegalStateException("The worker sent a message of no known kind");
    }
  }

  private void end(WorkerApi.Ended ended) {
    updateStatus(ended.getEngineStatus());
    if (ended.getError().isEmpty()) {
      endedWell = failure.get() == null;
      endTasks();
    } else {
      fail(new EngineException(ended.getError()));
    }
  }

  private final class Inbound implements GrpcClient.Receiver<WorkerApi.WorkerMessage> {
    @Override
    public void onMessage(WorkerApi.WorkerMessage message) {
      dispatch(message);
    }

    @Override
    public void onEnd(@Nullable GrpcException error) {
      fail(error == null ? new EngineException("the job has ended") : channel.explain(error));
      closed.countDown();
    }
  }
}
