package io.streambox.beam.internal.engine;

import com.google.protobuf.InvalidProtocolBufferException;
import io.streambox.beam.internal.proto.EngineStatus;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One running plan. It does the native work, and hands out the tasks that need user code.
 *
 * <p>Thread-safe, though the calls for one task must not overlap. Every method throws {@link
 * EngineException} once the job has failed in the engine, or for a task that is no longer running.
 * A call that changes something may instead leave that to a later call. Buffers are the engine's
 * memory: a task's own are valid until it completes, and one that is lent until it is handed back.
 */
public interface Engine extends AutoCloseable {
  /** What a task should do next. The order is the engine's. */
  enum Advice {
    CONTINUE,
    /** A node downstream is falling behind: run what {@link #nextDownstream} gives. */
    HELP_DOWNSTREAM,
    /** Stop reading soon. */
    YIELD,
    /** A node downstream is falling behind and cannot be helped: pause, and ask again. */
    WAIT,
    /** Threads are idle, so a splittable stage should {@link #share} some of its work. */
    SHARE,
    /** A snapshot is waiting: end the task soon, with {@link Outcome#handingBack} for the rest. */
    HAND_BACK
  }

  /** How much of each entry a state query returns. The order is the engine's. */
  enum Detail {
    VALUES,
    KEYS,
    FIRST_KEY
  }

  /** Waits for a task, perhaps doing the engine's work meanwhile; null once the job is over. */
  @Nullable Task next();

  /** A task of a node that {@code task} has swamped, to run before going on; or null. */
  @Nullable Task nextDownstream(Task task);

  Advice advise(Task task);

  /** Lends at least {@code bytes} of little-endian memory to write a bundle in. */
  ByteBuffer allocate(int bytes);

  /** Encodes some rows of one of the task's inputs, counting from that input's first. */
  byte[] toWire(Task task, int input, int firstRow, int rowCount, int format);

  Advice emit(Task task, int port, ByteBuffer bundle);

  Advice emit(Task task, int port, Wire elements);

  /** Hands back records until a side input's windows with the given end can be read. */
  void defer(Task task, ByteBuffer bundle, int sideInput, long windowMaxTimestamp);

  /** Hands back a splittable stage's work, to follow the task. It holds the watermark meanwhile. */
  void resumeLater(Task task, ByteBuffer bundle, long watermark, long delayMillis);

  void resumeLater(Task task, Wire elements, long watermark, long delayMillis);

  /** The same, to run beside the task. */
  void share(Task task, ByteBuffer bundle, long watermark);

  void share(Task task, Wire elements, long watermark);

  /** The first page of a side input's window. */
  Page readSideInput(Task task, int sideInput, EncodedWindow window);

  /** Rises with each pane of a triggered side input's window, from 0 before the first. */
  long sideInputVersion(Task task, int sideInput, EncodedWindow window);

  /** The first page of the paged group that is one of the task's inputs. */
  Page readGroup(Task task, int input);

  /** Changes the state and timers of the task's work items. See docs/formats.md. */
  void mutateState(Task task, byte[] mutations);

  /** The first page of a work item's entries from one address up to another, as they are now. */
  Page queryState(Task task, int workItem, byte[] first, byte[] limit, Detail detail);

  /** The page after one that is not the last. */
  Page nextPage(Task task, Page page);

  void complete(Task task, Outcome outcome);

  /** Asks for a snapshot's task, with any of {@link Task#FULL_SNAPSHOT} and {@link Task#HALTS}. */
  void requestSnapshot(int flags);

  /** Its first page. The job then goes on, unless the task halts it. */
  Page readSnapshot(Task task);

  /** Takes some of a node's frames, each behind its length, in the order of their snapshot. */
  void restore(Task task, int node, byte[] frames);

  /** Tasks that read will have {@link Task#DRAINS} from now on. */
  void drain();

  /** Never waits, and works after a failure too. A worker's is up to a second old. */
  EngineStatus status();

  static EngineStatus parseStatus(ByteBuffer serialized) {
    try {
      return EngineStatus.parseFrom(serialized);
    } catch (InvalidProtocolBufferException e) {
      throw new EngineException("The engine's status is malformed", e);
    }
  }

  /** Why the job cannot go on, if that is known before any call has thrown it. */
  default @Nullable EngineException failure() {
    return null;
  }

  /** Where it runs and with what, for a person to read. */
  String describe();

  static String describe(int threads, long memoryBytes, String instructionSet, String hbm) {
    return threads
        + " threads, "
        + (memoryBytes >> 20)
        + " MiB, "
        + instructionSet
        + " kernels"
        + (hbm.isEmpty() ? "" : ", " + hbm);
  }

  /** Gives out no more tasks, and wakes the threads that are waiting for one. */
  void stop();

  /** Frees the engine's memory. No thread may still be running a task. */
  @Override
  void close();
}
