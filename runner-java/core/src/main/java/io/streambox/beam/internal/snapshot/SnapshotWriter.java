package io.streambox.beam.internal.snapshot;

import io.streambox.beam.internal.proto.Stored;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Writes one snapshot: first its new frames, to a data file, and then its manifest. The manifest
 * lists state handles, each of which is a range of this data file or of an earlier snapshot's.
 * Renaming the manifest publishes the snapshot, and closing the writer before that removes what it
 * wrote. Not thread-safe.
 *
 * <p>The manifest's file is made first, under its unpublished name, so that the data of a write
 * that crashed can be told apart from the data of a published snapshot whose manifest was lost.
 */
public final class SnapshotWriter implements Closeable {
  // The engine returns a snapshot in pages, which are sequences of records. A record's first byte
  // is its kind. Any record but a frame begins a state handle: a new one (kind 1), one that is
  // reused from the last snapshot, or one that only says how far its node has come, and so does not
  // count as state.
  private static final int FRAME = 0;
  private static final int REUSED_STATE_HANDLE = 2;
  private static final int PROGRESS_STATE_HANDLE = 3;

  private final Disk disk;
  private final Path folder;
  private final long number;
  private final Stored.Manifest.Builder manifest;
  private final Map<Long, Stored.Manifest.StateHandle> earlier;
  private final FileChannel unpublished;
  private final FileChannel data;

  private final Map<Long, Stored.Manifest.StateHandle.Builder> stateHandles = new HashMap<>();
  private final CRC32C crc = new CRC32C();

  /** The state handle that frames are being added to. */
  private Stored.Manifest.StateHandle.@Nullable Builder currentHandle;

  private long dataBytes;
  private boolean isPublished;

  /**
   * Begins the snapshot that has the given number in a folder.
   *
   * @param manifest the manifest so far, which has a part for each node of the plan but no state
   *     handles
   * @param earlier the state handles of the last snapshot in this folder, by the engine's ids
   */
  public SnapshotWriter(
      Disk disk,
      Path folder,
      long number,
      Stored.Manifest.Builder manifest,
      Map<Long, Stored.Manifest.StateHandle> earlier)
      throws IOException {
    this.disk = disk;
    this.folder = folder;
    this.number = number;
    this.manifest = manifest;
    this.earlier = earlier;
    this.unpublished = disk.create(StoredSnapshot.unpublishedFile(folder, number));
    try {
      this.data = disk.create(StoredSnapshot.dataFile(folder, number));
    } catch (IOException e) {
      unpublished.close();
      Files.delete(StoredSnapshot.unpublishedFile(folder, number));
      throw e;
    }
  }

  /**
   * Writes the frames in one of the engine's pages, and adds the page's state handles to the
   * manifest.
   */
  public void add(ByteBuffer page) throws IOException {
    page.order(ByteOrder.LITTLE_ENDIAN);
    ByteBuffer frames = ByteBuffer.allocate(page.remaining());
    while (page.hasRemaining()) {
      int kind = page.get();
      if (kind != FRAME) {
        beginStateHandle(kind, page);
        continue;
      }
      int length = Integer.BYTES + page.getInt(page.position());
      frames.put(page.slice(page.position(), length));
      crc.update(page.slice(page.position(), length));
      page.position(page.position() + length);
      dataBytes += length;
      Stored.Manifest.StateHandle.Builder stateHandle = Objects.requireNonNull(currentHandle);
      stateHandle.setLength(stateHandle.getLength() + length).setCrc32C((int) crc.getValue());
    }
    disk.write(data, frames.flip());
  }

  /**
   * Reads the rest of the record that begins a state handle: its node, the engine's id for the
   * handle, and its first and last key groups.
   */
  private void beginStateHandle(int kind, ByteBuffer page) {
    Stored.Manifest.Part.Builder part = manifest.getPartsBuilder(page.getInt());
    part.setHasState(part.getHasState() || kind != PROGRESS_STATE_HANDLE);
    long id = page.getLong();
    currentHandle =
        part.addStateHandlesBuilder()
            .setFile(number)
            .setOffset(dataBytes)
            .setFirstKeyGroup(page.getInt())
            .setLastKeyGroup(page.getInt());
    if (kind == REUSED_STATE_HANDLE) {
      currentHandle
          .clear()
          .mergeFrom(Objects.requireNonNull(earlier.get(id), "an unknown state handle is reused"));
    }
    stateHandles.put(id, currentHandle);
    crc.reset();
  }

  /** Publishes the snapshot, and returns once the snapshot would survive a loss of power. */
  public StoredSnapshot publish() throws IOException {
    disk.sync(data);
    Stored.Manifest built = manifest.build();
    disk.write(unpublished, StoredSnapshot.encode(built));
    disk.sync(unpublished);
    disk.syncFolder(folder);
    Path file = StoredSnapshot.manifestFile(folder, number);
    disk.rename(StoredSnapshot.unpublishedFile(folder, number), file);
    isPublished = true;
    disk.syncFolder(folder);
    return new StoredSnapshot(file, built);
  }

  /** Returns this snapshot's state handles by the engine's ids, for the next snapshot to reuse. */
  public Map<Long, Stored.Manifest.StateHandle> stateHandles() {
    Map<Long, Stored.Manifest.StateHandle> built = new HashMap<>();
    stateHandles.forEach((id, stateHandle) -> built.put(id, stateHandle.build()));
    return built;
  }

  @Override
  public void close() throws IOException {
    try (unpublished;
        data) {
      if (!isPublished) {
        Files.deleteIfExists(StoredSnapshot.dataFile(folder, number));
        Files.deleteIfExists(StoredSnapshot.unpublishedFile(folder, number));
      }
    }
  }
}
