package io.streambox.beam.internal.files;

import io.streambox.beam.internal.step.StepFactory;
import java.util.List;
import java.util.Objects;
import org.apache.beam.sdk.io.FileBasedSink.FileResult;
import org.apache.beam.sdk.transforms.windowing.PaneInfo;

/**
 * Steps that change a FileResult, which is Beam's record of a temporary file, and so change the
 * file's final name.
 */
public final class FileResults {
  private static final int UNKNOWN_SHARD = -1;

  /**
   * Removes each file's shard number, so that Beam chooses the numbers once all of the
   * destination's files are known.
   */
  public static final StepFactory DROP_SHARD =
      (context, outputs) ->
          (file, timestamp, metadata) ->
              outputs
                  .get(0)
                  .accept(
                      ((FileResult<?>) Objects.requireNonNull(file)).withShard(UNKNOWN_SHARD),
                      timestamp,
                      metadata);

  /**
   * Gives each file in a list the pane in which the list was gathered. Beam numbers each list's
   * files from 0 but gives them no pane, so the files of a window's second firing would replace
   * those of its first.
   */
  public static final StepFactory TAKE_PANE =
      (context, outputs) ->
          (files, timestamp, metadata) ->
              outputs
                  .get(0)
                  .accept(
                      ((List<?>) Objects.requireNonNull(files))
                          .stream()
                              .map(file -> inPane((FileResult<?>) file, metadata.pane()))
                              .toList(),
                      timestamp,
                      metadata);

  private FileResults() {}

  private static <D> FileResult<D> inPane(FileResult<D> file, PaneInfo pane) {
    return new FileResult<>(
        file.getTempFilename(), file.getShard(), file.getWindow(), pane, file.getDestination());
  }
}
