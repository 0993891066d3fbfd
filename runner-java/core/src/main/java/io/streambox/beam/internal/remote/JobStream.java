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
 * One job's connection to a worker. It owns the gRPC stream, the data channel (a faster connection
 * that carries tasks and calls in place of that stream), and a thread that checks that the worker
 * is alive. Thread-safe. Waits ignore interrupts, as the embedded engine's do, but they all end if
 * the worker is lost.
 */
final class JobStream implements AutoCloseable {
  private static final long CHECK_EVERY_MILLIS = 1000;

  /** The message that allows the worker to send one more task. */
  private static final WorkerApi.HostMessage CREDIT =
      WorkerApi.HostMessage.newBuilder().setCredit(WorkerApi.Nothing.getDefaultInstance()).build();

  final WorkerApi.Opened opened;

  /** The gRPC client, as opposed to the data channel. */
  private final WorkerChannel channel;

  private final GrpcClient.Sender<WorkerApi.HostMessage> outbound;
  private final CompletableFuture<WorkerApi.Opened> opening = new CompletableFuture<>();

  /** Counted down when the gRPC stream has ended, which {@link #close} waits for. */
  private final CountDownLatch closed = new CountDownLatch(1);

  private final AtomicLong lastCallId = new AtomicLong();
  private final Map<Long, CompletableFuture<WorkerApi.Reply>> unanswered =
      new ConcurrentHashMap<>();

  /**
   * The tasks that have arrived. An empty element means that there will be no more, and each thread
   * that takes it puts it back for the next.
   */
  private final BlockingQueue<Optional<WorkerApi.Task>> tasks = new LinkedBlockingQueue<>();

  private final AtomicReference<@Nullable EngineException> failure = new AtomicReference<>();
  private volatile @Nullable EngineStatus status;
  private volatile boolean hasNoMoreTasks;

  /**
   * Whether the job has ended without an error, after which losing the worker no longer matters.
   */
  private volatile boolean hasEndedWithoutError;

  /** The data channel, or null while the gRPC stream carries everything. */
  private volatile @Nullable DataChannel data;

  /** Why each transport that was tried before the one in use could not be used. */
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
      EngineException cause = copyOfFailure();
      channel.close();
      throw cause;
    }
    Daemons.start("streambox-worker-watchdog", this::watch);
    transport = connectFirstUsableTransport(endpoint);
  }

  private WorkerApi.Transport connectFirstUsableTransport(WorkerEndpoint endpoint) {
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

  /** Moves the tasks and calls to the data channel, and starts the thread that reads it. */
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

  /** Says, for a person, which transport is in use and why any better ones are not. */
  String describeTransport() {
    StringBuilder text = new StringBuilder("over " + DataChannel.nameOf(transport));
    refusedTransports.forEach(refusal -> text.append("\n    not ").append(refusal));
    return text.toString();
  }

  /**
   * Polls the worker's status, which also shows that the worker is alive. gRPC's own pings may not
   * be sent this often, and on the job's stream a large message could delay the reply.
   */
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

  /**
   * Keeps the newest status. Statuses arrive both on the stream and by polling, and so not always
   * in order.
   */
  private synchronized void updateStatus(ByteString serialized) {
    EngineStatus next = Engine.parseStatus(serialized.asReadOnlyByteBuffer());
    EngineStatus last = status;
    if (last == null || next.getTakenNanos() >= last.getTakenNanos()) {
      status = next;
    }
  }

  /** Returns the engine's status, which is up to a second old until the job has ended. */
  EngineStatus status() {
    return Objects.requireNonNull(status);
  }

  /**
   * Grants the worker a credit for one task, and waits for a task. Returns null once the job is
   * over.
   */
  WorkerApi.@Nullable Task awaitTask() {
    if (!hasNoMoreTasks) {
      send(CREDIT);
    }
    Optional<WorkerApi.Task> task = Uninterruptibles.takeUninterruptibly(tasks);
    if (task.isEmpty()) {
      tasks.add(task);
    }
    if (failure() != null) {
      throw copyOfFailure();
    }
    return hasNoMoreTasks ? null : task.orElse(null);
  }

  /** Sends a call, and returns without waiting for its reply. */
  CompletableFuture<WorkerApi.Reply> start(WorkerApi.Call.Builder call) {
    CompletableFuture<WorkerApi.Reply> reply = new CompletableFuture<>();
    unanswered.put(call.setId(lastCallId.incrementAndGet()).getId(), reply);
    if (failure.get() != null) {
      throw copyOfFailure();
    }
    send(WorkerApi.HostMessage.newBuilder().setCall(call).build());
    return reply;
  }

  WorkerApi.Reply await(CompletableFuture<WorkerApi.Reply> pending) {
    WorkerApi.Reply reply = pending.join();
    if (reply.hasError()) {
      throw failure.get() != null
          ? copyOfFailure()
          : new EngineException(reply.getError().toStringUtf8());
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
      // The receiving thread reports the broken channel, after it has read what the worker sent
      // first, which may say why.
    }
  }

  /** Sends a message on the gRPC stream, even if there is a data channel. */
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
    hasNoMoreTasks = true;
    tasks.add(Optional.empty());
  }

  /** Fails the job and wakes all the waiting threads. Only the first cause is kept. */
  void fail(EngineException cause) {
    failure.compareAndSet(null, cause);
    endTasks();
    opening.completeExceptionally(cause);
    ByteString error = ByteString.copyFromUtf8(String.valueOf(copyOfFailure().getMessage()));
    WorkerApi.Reply reply = WorkerApi.Reply.newBuilder().setError(error).build();
    unanswered.values().forEach(call -> call.complete(reply));
    closeDataChannel();
  }

  /** Closes the data channel, if any, which also wakes the threads that are waiting to send. */
  private void closeDataChannel() {
    DataChannel connected = data;
    if (connected != null) {
      connected.close();
    }
  }

  @Nullable EngineException failure() {
    return hasEndedWithoutError ? null : failure.get();
  }

  /** Returns the job's failure, with the stack of the calling thread. */
  private EngineException copyOfFailure() {
    return Objects.requireNonNull(failure.get()).copy();
  }

  /** Closes the stream, and returns once the worker has freed the job's memory or has timed out. */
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
      hasEndedWithoutError = failure.get() == null;
      endTasks();
    } else {
      fail(new EngineException(ended.getError().toStringUtf8()));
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
