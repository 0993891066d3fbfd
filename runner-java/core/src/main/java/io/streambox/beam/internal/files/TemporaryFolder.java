package io.streambox.beam.internal.files;

import java.io.IOException;
import java.util.List;
import org.apache.beam.sdk.io.FileBasedSink.WriteOperation;
import org.apache.beam.sdk.io.FileSystems;
import org.apache.beam.sdk.io.fs.EmptyMatchTreatment;
import org.apache.beam.sdk.io.fs.MatchResult;
import org.apache.beam.sdk.io.fs.MoveOptions.StandardMoveOptions;
import org.apache.beam.sdk.io.fs.ResourceId;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The folder in which one WriteFiles keeps its files until they get their final names. No other
 * transform uses it.
 */
public final class TemporaryFolder {
  private static final Logger LOG = LoggerFactory.getLogger(TemporaryFolder.class);

  private final WriteOperation<?, ?> operation;

  public TemporaryFolder(WriteOperation<?, ?> operation) {
    this.operation = operation;
  }

  /**
   * Removes the folder after its job has ended. If the job may be resumed from a snapshot, a folder
   * that still has files is kept. A failure is only logged.
   */
  public void cleanUp(boolean mayBeResumed) {
    try {
      ResourceId folder = operation.getTempDirectory();
      List<ResourceId> files =
          FileSystems.match(folder + "*", EmptyMatchTreatment.ALLOW).metadata().stream()
              .map(MatchResult.Metadata::resourceId)
              .toList();
      if (!mayBeResumed || files.isEmpty()) {
        FileSystems.delete(files, StandardMoveOptions.IGNORE_MISSING_FILES);
        FileSystems.delete(List.of(folder), StandardMoveOptions.IGNORE_MISSING_FILES);
      }
    } catch (IOException | RuntimeException e) {
      LOG.warn("Could not remove a file sink's temporary folder: {}", e.toString());
    }
  }
}
