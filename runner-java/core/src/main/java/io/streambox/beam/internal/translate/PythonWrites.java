package io.streambox.beam.internal.translate;

import java.util.List;

/**
 * Finds the steps of Python's file writes that must wait for a checkpoint.
 *
 * <p>Those writes make temporary files, and later rename them. A restart that repeated the renaming
 * with other files, or in another order, would overwrite or double the output, and one that
 * repeated the step before would delete it. Python's SDK cannot ask for stable input, so the steps
 * are known by the labels that Beam gives them.
 */
final class PythonWrites {
  private static final String WRITE_TO_FILES = "/ParDo(_MoveTempFilesIntoFinalDestinationFn)";
  private static final String SINK = "/WriteImpl/FinalizeWrite";

  private static final String SINK_OF_A_STREAM = "/WriteImpl/WriteWindowedBundles";

  private PythonWrites() {}

  /** Whether the step renames files that may have been written before the last checkpoint. */
  static boolean renamesFiles(String step, List<String> allSteps) {
    return step.endsWith(WRITE_TO_FILES)
        || (step.endsWith(SINK) && !allSteps.contains(step.replace(SINK, SINK_OF_A_STREAM)));
  }

  /**
   * For a stream, {@code iobase.Write} cannot tell that it has renamed a file already, and fails if
   * it is asked again. So no snapshot may come between writing a window's files and renaming them.
   * A restart then writes them all again, under the same names.
   */
  static boolean needAlignedSnapshots(List<String> allSteps) {
    return allSteps.stream().anyMatch(step -> step.endsWith(SINK_OF_A_STREAM));
  }
}
