package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.engine.Wire;
import io.streambox.beam.internal.python.combiners.AccumulatorMerger;
import io.streambox.beam.internal.stage.Stage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.Elements;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.UnsafeByteOperations;
import org.jspecify.annotations.Nullable;

/**
 * The Fn API data and timer streams of one Beam bundle. This class sends a task's input to the SDK
 * harness, and passes the harness's output to the engine. gRPC's threads call the {@code accept}
 * methods, which only put the output in the mailbox. The task's thread does the rest.
 *
 * <p>A chunk here is one piece of a stream: some encoded elements or timers.
 */
final class BundleStreams implements DataService.Receiver {
  /**
   * With this many chunks in the mailbox, gRPC's thread blocks, which puts back pressure on the
   * harness.
   */
  private static final int MAX_QUEUED_CHUNKS = 8;

  private final String instructionId;
  private final StageDescription stage;
  private final Harness harness;
  private final Stage.Host host;
  private final Engine engine;
  private final Task task;

  /** The task's work items, or null if the stage is not stateful. */
  private final @Nullable WorkItems workItems;

  /** The queue of actions that the task's thread runs for this Beam bundle. */
  private final BundleMailbox mailbox;

  private final Semaphore roomForChunks = new Semaphore(MAX_QUEUED_CHUNKS);
  private final AtomicLong chunksReceived = new AtomicLong();
  private int openStreams;

  BundleStreams(
      String instructionId,
      StageDescription stage,
      Harness harness,
      Stage.Host host,
      Task task,
      @Nullable WorkItems workItems,
      BundleMailbox mailbox) {
    this.instructionId = instructionId;
    this.stage = stage;
    this.harness = harness;
    this.host = host;
    this.engine = host.engine();
    this.task = task;
    this.workItems = workItems;
    this.mailbox = mailbox;
  }

  /** Starts to accept the harness's output: a stream for each output port and each timer family. */
  void open() {
    openStreams = stage.outputs().size() + (workItems == null ? 0 : workItems.familyCount());
    harness.data().register(instructionId, this);
  }

  /** Whether the harness has yet to end one of its output streams. */
  boolean awaitsOutput() {
    return openStreams > 0;
  }

  /** Drops any further output, and frees a gRPC thread that is waiting for room. */
  void close() {
    roomForChunks.release(Integer.MAX_VALUE / 2);
    harness.data().unregister(instructionId);
  }

  /** Returns how many chunks of output have arrived so far. Any thread may call this. */
  long chunksReceived() {
    return chunksReceived.get();
  }

  /**
   * Encodes the task's elements and timers, and has another thread send them, since sending can
   * block until the harness's output is read.
   */
  void sendInput() throws IOException {
    List<Elements> messages = new ArrayList<>();
    Elements.Data.Builder chunk =
        Elements.Data.newBuilder()
            .setInstructionId(instructionId)
            .setTransformId(StageDescription.INPUT_TRANSFORM);
    for (int input = 0; input < task.inputs().size(); input++) {
      messages.add(
          Elements.newBuilder()
              .addData(chunk.setData(UnsafeByteOperations.unsafeWrap(encode(input))))
              .build());
    }
    Elements.Builder last = Elements.newBuilder().addData(chunk.clearData().setIsLast(true));
    if (workItems != null) {
      workItems.addTimers(instructionId, last);
    }
    messages.add(last.build());
    harness.executor.execute(
        () -> {
          try {
            messages.forEach(harness.data()::send);
          } catch (RuntimeException | Error e) {
            mailbox.put(
                () -> {
                  harness.checkConnected();
                  throw new HarnessException("Could not send a bundle to the SDK harness", e);
                });
          }
        });
  }

  private byte[] encode(int input) throws IOException {
    Task.Input rows = task.inputs().get(input);
    StageDescription.Keyed keyed = stage.keyed();
    if (keyed != null && keyed.takesColumns()) {
      return RecordColumns.encode(rows, keyed);
    }
    byte[] elements =
        engine.toWire(task, input, /* firstRow= */ 0, rows.rowCount(), stage.input().wireFormat());
    AccumulatorMerger merger = stage.merger();
    return merger == null ? elements : merger.shortenGroups(elements);
  }

  @Override
  public void accept(Elements.Data chunk) {
    queue(() -> receive(chunk));
  }

  @Override
  public void accept(Elements.Timers timers) {
    queue(() -> receive(timers));
  }

  private void queue(BundleMailbox.Action handleChunk) {
    roomForChunks.acquireUninterruptibly();
    chunksReceived.incrementAndGet();
    mailbox.put(
        () -> {
          roomForChunks.release();
          handleChunk.run();
        });
  }

  private void receive(Elements.Data chunk) {
    StageDescription.Port port = stage.outputs().get(chunk.getTransformId());
    if (port == null) {
      throw new HarnessException(
          "The SDK harness sent to an unknown port: " + chunk.getTransformId());
    }
    if (!chunk.getData().isEmpty()) {
      Wire elements = new Wire(port.wireFormat(), chunk.getData().toByteArray());
      Engine.Advice advice = engine.emit(task, port.enginePort(), elements);
      // This may run tasks downstream on this thread, or wait for them.
      host.relieveDownstream(task, advice);
    }
    openStreams -= chunk.getIsLast() ? 1 : 0;
  }

  private void receive(Elements.Timers timers) throws IOException {
    Objects.requireNonNull(workItems, "The SDK harness set a timer in a stage with none")
        .setTimers(timers);
    openStreams -= timers.getIsLast() ? 1 : 0;
  }
}
