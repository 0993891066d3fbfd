package io.streambox.beam.internal.engine;

import io.streambox.beam.internal.proto.Plan;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The engine in this process, over JNI. */
public final class EmbeddedEngine implements Engine {
  private static final Task.Kind[] KINDS = Task.Kind.values();
  private static final Advice[] ADVICE = Advice.values();
  private static final int PAGE_HEADER_BYTES = Long.BYTES + Integer.BYTES;

  private final long session;

  public EmbeddedEngine(Plan plan) {
    NativeLibrary.load();
    session = NativeMethods.open(plan.toByteArray());
  }

  /** The instruction set that the engine's kernels use on this machine. */
  public static String instructionSet() {
    NativeLibrary.load();
    return NativeMethods.instructionSet();
  }

  @Override
  public @Nullable Task next() {
    ByteBuffer[] bundles = new ByteBuffer[NativeMethods.MAX_INPUTS];
    return toTask(NativeMethods.next(session, bundles), bundles);
  }

  @Override
  public @Nullable Task nextDownstream(Task task) {
    ByteBuffer[] bundles = new ByteBuffer[NativeMethods.MAX_INPUTS];
    return toTask(NativeMethods.nextDownstream(session, task.id(), bundles), bundles);
  }

  private static @Nullable Task toTask(long @Nullable [] words, ByteBuffer[] bundles) {
    if (words == null) {
      return null;
    }
    int next = 6;
    List<Task.Input> inputs = new ArrayList<>();
    for (int i = 0; i < words[5]; i++, next += 2) {
      ByteBuffer bundle = bundles[i].order(ByteOrder.LITTLE_ENDIAN);
      inputs.add(new Task.Input(bundle, (int) words[next], (int) words[next + 1]));
    }
    List<Long> watermarks = new ArrayList<>();
    while (next < words.length) {
      watermarks.add(words[next++]);
    }
    return new Task(
        words[0],
        (int) words[1],
        KINDS[(int) words[2]],
        words[3],
        (int) words[4],
        inputs,
        watermarks);
  }

  @Override
  public ByteBuffer allocate(int bytes) {
    return NativeMethods.allocate(session, bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  @Override
  public Advice emit(Task task, int port, ByteBuffer bundle) {
    return ADVICE[NativeMethods.emit(session, task.id(), port, bundle)];
  }

  @Override
  public void defer(Task task, ByteBuffer bundle, int sideInput, long windowMaxTimestamp) {
    NativeMethods.defer(session, task.id(), bundle, sideInput, windowMaxTimestamp);
  }

  @Override
  public Page readSideInput(Task task, int sideInput, EncodedWindow window, long cursor) {
    return toPage(
        NativeMethods.readSideInput(
            session,
            task.id(),
            sideInput,
            window.kind(),
            window.start(),
            window.maxTimestamp(),
            window.bytes(),
            cursor));
  }

  @Override
  public Page readGroup(Task task, int input, long cursor) {
    return toPage(NativeMethods.readGroup(session, task.id(), input, cursor));
  }

  private static Page toPage(byte[] bytes) {
    ByteBuffer header = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    return new Page(bytes, PAGE_HEADER_BYTES, header.getInt(Long.BYTES), header.getLong(0));
  }

  @Override
  public void complete(Task task, Outcome outcome) {
    NativeMethods.complete(
        session, task.id(), outcome.splitCount(), outcome.watermark(), outcome.caughtUp());
  }

  @Override
  public long lateRows(int node) {
    return NativeMethods.lateRows(session, node);
  }

  @Override
  public void stop() {
    NativeMethods.stop(session);
  }

  @Override
  public void close() {
    NativeMethods.close(session);
  }
}
