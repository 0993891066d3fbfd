package io.streambox.beam.internal.host;

import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.proto.Stored;
import java.util.Map;

/**
 * Where a host keeps snapshots: in StreamBox's own files, or in Flink's state. A {@link
 * CheckpointCoordinator} calls it on the thread that runs the engine's snapshot or restore task.
 */
public interface SnapshotStorage {
  /** Takes a snapshot's frames, which are the engine's serialised state. */
  interface FrameSink {
    /** Takes one or more complete frames of a node, each preceded by its length. */
    void accept(int engineNode, byte[] frames);
  }

  /** Stores one snapshot. */
  interface Writer {
    /** The checkpoint that the snapshot is for, or {@link CheckpointCoordinator#NO_CHECKPOINT}. */
    long checkpointId();

    /**
     * Begins to read the engine's state, which lets the paused job resume. The writing may continue
     * on another thread, after which the host calls {@link CheckpointCoordinator#completeSnapshot}.
     *
     * @param positions how far each source has been read, by its node in the job's plan
     */
    void start(Map<Integer, Stored.SourcePosition> positions);
  }

  /** Gives {@code sink} all the frames of the snapshot that the engine is being restored from. */
  void restore(FrameSink sink);

  /** Returns the writer for the engine's snapshot task. The job is paused at its barrier. */
  Writer newWriter(Task task);
}
