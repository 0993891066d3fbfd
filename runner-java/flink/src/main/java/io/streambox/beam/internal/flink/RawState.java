package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.fragment.SubtaskSnapshot;
import io.streambox.beam.internal.snapshot.StoredSnapshot;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.function.Consumer;
import org.apache.flink.runtime.state.AsyncSnapshotCallable;
import org.apache.flink.runtime.state.CheckpointStateOutputStream;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.CheckpointedStateScope;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupRangeOffsets;
import org.apache.flink.runtime.state.KeyGroupStatePartitionStreamProvider;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.SnapshotResult;

/**
 * Writes and reads the state of a fragment's head as Flink's raw keyed state. Each key group starts
 * with the format's version. Then come batches of frames, each preceded by its length in bytes, and
 * last a length of 0. The version and the lengths are 4 big-endian bytes each.
 */
final class RawState extends AsyncSnapshotCallable<SnapshotResult<KeyedStateHandle>> {
  private final SubtaskSnapshot snapshot;
  private final CheckpointStreamFactory storage;
  private final KeyGroupRangeOffsets offsets;

  /** The key group that is being written, or -1 before the first. */
  private int openKeyGroup = -1;

  /**
   * Takes ownership of the snapshot, and closes it even if the writing is cancelled before it
   * starts.
   */
  RawState(SubtaskSnapshot snapshot, CheckpointStreamFactory storage, KeyGroupRange keyGroups) {
    this.snapshot = snapshot;
    this.storage = storage;
    this.offsets = new KeyGroupRangeOffsets(keyGroups);
  }

  static void checkVersion(int version) throws IOException {
    if (version > StoredSnapshot.VERSION) {
      throw new IOException(
          "The snapshot is of version %d, and this release reads up to %d"
              .formatted(version, StoredSnapshot.VERSION));
    }
  }

  static void read(Iterable<KeyGroupStatePartitionStreamProvider> keyGroups, Consumer<byte[]> sink)
      throws IOException {
    for (KeyGroupStatePartitionStreamProvider keyGroup : keyGroups) {
      DataInputStream in = new DataInputStream(keyGroup.getStream());
      checkVersion(in.readInt());
      for (int length; (length = in.readInt()) > 0; ) {
        byte[] frames = new byte[length];
        in.readFully(frames);
        sink.accept(frames);
      }
    }
  }

  @Override
  protected SnapshotResult<KeyedStateHandle> callInternal() throws IOException {
    CheckpointStateOutputStream stream =
        storage.createCheckpointStateOutputStream(CheckpointedStateScope.EXCLUSIVE);
    snapshotCloseableRegistry.registerCloseable(stream);
    DataOutputStream out = new DataOutputStream(stream);
    snapshot.readHead(
        (keyGroup, bytes, offset, length) -> {
          if (keyGroup != openKeyGroup) {
            endKeyGroup(out);
            openKeyGroup = keyGroup;
            offsets.setKeyGroupOffset(keyGroup, stream.getPos());
            out.writeInt(StoredSnapshot.VERSION);
          }
          out.writeInt(length);
          out.write(bytes, offset, length);
        });
    endKeyGroup(out);
    if (!snapshotCloseableRegistry.unregisterCloseable(stream)) {
      throw new IOException("The checkpoint has been cancelled");
    }
    return SnapshotResult.of(new KeyGroupsStateHandle(offsets, stream.closeAndGetHandle()));
  }

  private void endKeyGroup(DataOutputStream out) throws IOException {
    if (openKeyGroup >= 0) {
      out.writeInt(0);
    }
  }

  @Override
  protected void cleanupProvidedResources() {
    snapshot.close();
  }
}
