package io.streambox.beam.internal.status;

import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.snapshot.StoredSnapshot;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** The checkpoints and savepoints that a job has taken, over all its attempts. Thread-safe. */
public final class SnapshotLog {
  private static final int MAX_KEPT = 10;

  /**
   * A snapshot that has been published. The names of the components are keys of the JSON that the
   * job's web page serves.
   *
   * @param takenAt when the snapshot began, in milliseconds since 1970
   * @param millis the time from the snapshot's barrier until it was published
   * @param bytes its size, including the data that it shares with earlier snapshots
   */
  public record Entry(boolean savepoint, long takenAt, long millis, long bytes, String path) {}

  /** The number of checkpoints so far, and the latest checkpoints and savepoints, oldest first. */
  public record Summary(long checkpoints, List<Entry> latest) {}

  private final Deque<Entry> latest = new ArrayDeque<>();
  private long checkpoints;

  public synchronized void add(StoredSnapshot published, boolean isSavepoint) {
    Stored.Manifest manifest = published.manifest();
    long bytes =
        manifest.getPartsList().stream()
            .flatMap(part -> part.getStateHandlesList().stream())
            .mapToLong(Stored.Manifest.StateHandle::getLength)
            .sum();
    checkpoints += isSavepoint ? 0 : 1;
    latest.add(
        new Entry(
            isSavepoint,
            manifest.getTakenAt(),
            System.currentTimeMillis() - manifest.getTakenAt(),
            manifest.getSerializedSize() + bytes,
            published.file().toString()));
    if (latest.size() > MAX_KEPT) {
      latest.removeFirst();
    }
  }

  public synchronized Summary summary() {
    return new Summary(checkpoints, List.copyOf(latest));
  }
}
