package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.ParDoOperator;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Makes Python's file writes safe to restart.
 *
 * <p>Those writes make temporary files, and later rename them. A restart that repeated the renaming
 * with other files, or in another order, would overwrite or double the output, and a restart that
 * repeated the step just before the renaming would delete the output. Python's SDK cannot ask for
 * stable input, so the steps are recognised by the labels that Beam gives them.
 */
record ProtectPythonFileWrites(boolean takesCheckpoints) implements Rule {
  // The ends of the labels of three steps: those that rename the files of fileio.WriteToFiles and
  // of iobase.Write, and the one in which iobase.Write writes a stream's files.
  private static final String WRITE_TO_FILES = "/ParDo(_MoveTempFilesIntoFinalDestinationFn)";
  private static final String FINALIZE_SINK = "/WriteImpl/FinalizeWrite";
  private static final String WRITE_STREAM = "/WriteImpl/WriteWindowedBundles";

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    Set<String> names = plan.operators().stream().map(Operator::name).collect(Collectors.toSet());
    return plan.map(ParDoOperator.class, parDo -> protect(parDo, names));
  }

  private ParDoOperator protect(ParDoOperator parDo, Set<String> allNames) {
    String name = parDo.name();
    if (name.endsWith(WRITE_STREAM)) {
      // For a stream, iobase.Write cannot tell that it has renamed a file already, and fails if it
      // is asked again. So no snapshot may come between writing a window's files and renaming
      // them. A restart then writes them all again, under the same names.
      return parDo.withNeed(ParDoOperator.Need.ALIGNED_SNAPSHOTS);
    }
    // The renaming step of a stream's iobase.Write is left out, since the case above protects it.
    boolean renamesFiles =
        name.endsWith(WRITE_TO_FILES)
            || (name.endsWith(FINALIZE_SINK)
                && !allNames.contains(name.replace(FINALIZE_SINK, WRITE_STREAM)));
    return takesCheckpoints && renamesFiles
        ? parDo.withNeed(ParDoOperator.Need.STABLE_INPUT_AND_SIDE_INPUTS)
        : parDo;
  }
}
