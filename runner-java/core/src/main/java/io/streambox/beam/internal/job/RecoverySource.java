package io.streambox.beam.internal.job;

import io.streambox.beam.internal.access.OwnUser;
import io.streambox.beam.internal.beam.pipeline.Connectors;
import io.streambox.beam.internal.lower.JobPlan;
import io.streambox.beam.internal.options.Recovery;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.snapshot.CheckpointFolder;
import io.streambox.beam.internal.snapshot.Restoration;
import io.streambox.beam.internal.snapshot.StoredSnapshot;
import io.streambox.beam.internal.status.SnapshotLog;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Chooses the snapshot from which each attempt of a job begins. It owns the job's checkpoint
 * folder, if there is one. It needs no lock, because an attempt's threads never use it while the
 * next attempt is being created.
 */
final class RecoverySource implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(RecoverySource.class);

  final @Nullable CheckpointFolder folder;

  /** The snapshots that the job has taken, for its web page. */
  final SnapshotLog snapshotLog = new SnapshotLog();

  /** Describes how the pipeline's sources and sinks are configured. */
  final Supplier<Stored.Connectors> connectors;

  private final Recovery flags;
  private String beganFrom = "";
  private Stored.@Nullable Manifest initialManifest;

  /**
   * False until the first attempt's snapshot has been chosen. Until then, any checkpoints in the
   * folder are those of an earlier run.
   */
  private boolean hasBegun;

  /** The newest checkpoint that this run has taken or resumed from. */
  private volatile @Nullable StoredSnapshot checkpoint;

  RecoverySource(Recovery flags, Supplier<Stored.Connectors> connectors) {
    this.connectors = connectors;
    this.flags = flags;
    try {
      this.folder = flags.folder() == null ? null : CheckpointFolder.open(flags.folder());
    } catch (IOException e) {
      throw unusable("streamboxCheckpointDir", flags.folder(), e);
    }
  }

  /** The path of the savepoint that the job began from, or empty. */
  String beganFrom() {
    return beganFrom;
  }

  @Nullable StoredSnapshot checkpoint() {
    return checkpoint;
  }

  void recordCheckpoint(StoredSnapshot published) {
    checkpoint = published;
  }

  /**
   * Chooses the snapshot that the next attempt restores, or returns null if it starts without
   * state. If the folder has checkpoints of a job that began from the requested savepoint, the
   * newest of them is chosen instead, so that the same command line works for every restart.
   *
   * @throws IllegalArgumentException if the snapshot that the job should begin from cannot be read
   */
  @Nullable StoredSnapshot nextSnapshot() {
    Path savepoint = namesOwnFolder(flags.savepoint()) ? null : flags.savepoint();
    StoredSnapshot resumed = hasBegun ? ownCheckpoint() : earlierRunsCheckpoint(savepoint);
    checkpoint = resumed;
    StoredSnapshot chosen =
        resumed != null || savepoint == null ? resumed : readSavepoint(savepoint);
    if (chosen != null) {
      beganFrom = savepoint != null ? savepoint.toString() : chosen.manifest().getBeganFrom();
      if (!hasBegun) {
        initialManifest = chosen.manifest();
      }
    }
    hasBegun = true;
    return chosen;
  }

  /** Returns the manifest of the snapshot that the first attempt restored, or null if none. */
  Stored.@Nullable Manifest initialManifest() {
    return initialManifest;
  }

  /**
   * Matches the snapshot that {@link #nextSnapshot} chose to the nodes of a plan.
   *
   * @throws IllegalArgumentException naming each step whose state cannot be restored
   */
  Restoration match(StoredSnapshot chosen, JobPlan plan) {
    Restoration restoration =
        Restoration.of(chosen, plan.parts().get(), flags.allowsNonRestoredState());
    // This is logged as a warning, so that it shows however quiet the logging is.
    LOG.warn(
        "Resuming from the {} {}, taken at {}{}",
        checkpoint != null ? "checkpoint" : "savepoint",
        chosen.file(),
        Instant.ofEpochMilli(chosen.manifest().getTakenAt()),
        chosen.manifest().getHadFinished()
            ? ". That job had finished, so its steps have nothing more to do"
            : "");
    return restoration;
  }

  /**
   * Whether {@code --savepointPath} names the checkpoint folder. That is how a user asks to resume
   * although the sources or sinks have changed.
   */
  private boolean namesOwnFolder(@Nullable Path savepoint) {
    try {
      return folder != null && savepoint != null && Files.isSameFile(savepoint, folder.path);
    } catch (IOException absent) {
      return false;
    }
  }

  /**
   * Returns the newest intact checkpoint, or null if this run has not taken or resumed from any.
   */
  private @Nullable StoredSnapshot ownCheckpoint() {
    StoredSnapshot newest = checkpoint == null ? null : newestCheckpoint();
    if (checkpoint != null && newest == null) {
      throw unusable(
          "streamboxCheckpointDir",
          flags.folder(),
          new IOException("the job's checkpoints have been removed"));
    } else if (checkpoint != null && newest != null && !newest.file().equals(checkpoint.file())) {
      // The folder may be one that other users can write to.
      refuseIfOwnedByAnotherUser(newest);
    }
    return newest;
  }

  /**
   * Returns the newest checkpoint that an earlier run left, or null if this run should not resume
   * from it.
   */
  private @Nullable StoredSnapshot earlierRunsCheckpoint(@Nullable Path savepoint) {
    StoredSnapshot newest = newestCheckpoint();
    if (newest == null) {
      return null;
    }
    Stored.Manifest manifest = newest.manifest();
    if (manifest.getHadFinished()
        || (savepoint != null && !savepoint.toString().equals(manifest.getBeganFrom()))) {
      LOG.info(
          "Not resuming from {}, whose job {}",
          newest.file(),
          manifest.getHadFinished() ? "had finished" : "did not begin from this --savepointPath");
      // This run's first checkpoint will replace all those that are in the folder.
      Objects.requireNonNull(folder).keepNone();
      return null;
    }
    if (namesOwnFolder(flags.savepoint())) {
      return newest;
    }
    refuseIfOwnedByAnotherUser(newest);
    List<String> changes =
        manifest.hasConnectors()
            ? Connectors.changes(manifest.getConnectors(), connectors.get())
            : List.of();
    if (!changes.isEmpty()) {
      throw new IllegalArgumentException(
          """
          %1$s has the checkpoints of an unfinished job with other sources or sinks:
            - %2$s
          To start afresh, use another directory or empty this one. To resume that job, whose sources go on as they were configured then, add --savepointPath=%1$s"""
              .formatted(flags.folder(), String.join("\n  - ", changes)));
    }
    return newest;
  }

  /**
   * Throws unless this user or root owns the snapshot. A snapshot has serialised Java objects, so
   * whoever wrote it could run code as this user.
   */
  private void refuseIfOwnedByAnotherUser(StoredSnapshot snapshot) {
    try {
      if (!OwnUser.isOwnedByUserOrRoot(snapshot.file())) {
        throw new IOException(
            "%s belongs to another user. If you trust it, add --savepointPath=%s"
                .formatted(snapshot.file(), flags.folder()));
      }
    } catch (IOException e) {
      throw unusable("streamboxCheckpointDir", flags.folder(), e);
    }
  }

  private @Nullable StoredSnapshot newestCheckpoint() {
    try {
      return folder == null ? null : folder.newestIntact().orElse(null);
    } catch (IOException e) {
      throw unusable("streamboxCheckpointDir", flags.folder(), e);
    }
  }

  private static StoredSnapshot readSavepoint(Path path) {
    try {
      return StoredSnapshot.at(path);
    } catch (IOException e) {
      throw unusable("savepointPath", path, e);
    }
  }

  private static IllegalArgumentException unusable(
      String flag, @Nullable Path path, IOException e) {
    return new IllegalArgumentException(
        "Cannot use --%s=%s: %s".formatted(flag, path, describe(e)), e);
  }

  /** Describes a file error. For the commonest ones, Java's own message is only the path. */
  static String describe(IOException e) {
    if (e instanceof NoSuchFileException) {
      return e.getMessage() + " does not exist";
    } else if (e instanceof AccessDeniedException) {
      return "permission denied for " + e.getMessage();
    }
    return e instanceof FileAlreadyExistsException
        ? e.getMessage() + " is in the way"
        : String.valueOf(e.getMessage());
  }

  @Override
  public void close() {
    try {
      if (folder != null) {
        folder.close();
      }
    } catch (IOException e) {
      LOG.warn("Could not unlock {}", flags.folder(), e);
    }
  }
}
