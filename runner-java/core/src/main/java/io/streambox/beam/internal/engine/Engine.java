package io.streambox.beam.internal.engine;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One running plan. The engine has no threads: its work is done inside these calls, and it hands
 * back the tasks that need user code.
 *
 * <p>Thread-safe. Every method throws {@link EngineException} once the job has failed in the
 * engine, or for a task that is no longer running. Buffers are the engine's memory: a task's inputs
 * are valid until it completes, and an allocated one until it is emitted or deferred.
 */
public interface Engine extends AutoCloseable {
  /** What a task should do after it has emitted. The order is the engine's. */
  enum Advice {
    CONTINUE,
    /** A stage downstream is falling behind: run what {@link #nextDownstream} gives. */
    HELP_DOWNSTREAM,
    /** Stop reading from the source soon. */
    YIELD
  }

  /** Lends this thread to the engine until there is a task for it; null once the job is over. */
  @Nullable Task next();

  /** A task of a stage that {@code task} has swamped, to run before going on; or null. */
  @Nullable Task nextDownstream(Task task);

  /** At least {@code bytes} of little-endian memory to write a bundle in. */
  ByteBuffer allocate(int bytes);

  Advice emit(Task task, int port, ByteBuffer bundle);

  /** Hands back records until a side input's windows up to the given end have closed. */
  void defer(Task task, ByteBuffer bundle, int sideInput, long windowMaxTimestamp);

  /** The first page is at cursor 0. */
  Page readSideInput(Task task, int sideInput, EncodedWindow window, long cursor);

  /** Reads the values of the paged group that is one of the task's inputs. */
  Page readGroup(Task task, int input, long cursor);

  void complete(Task task, Outcome outcome);

  /** How many records a node has dropped because their window had closed. */
  long lateRows(int node);

  /** Gives out no more tasks, and wakes the threads that are waiting for one. */
  void stop();

  /** Frees the engine's memory. No thread may still be running a task. */
  @Override
  void close();
}
