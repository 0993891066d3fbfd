package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.files.TemporaryFolder;
import io.streambox.beam.internal.proto.Output;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.state.Layout;
import java.io.Closeable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * A translated pipeline.
 *
 * @param resources to be closed once the job's threads have stopped
 * @param temporaryFolders of its file sinks, to be removed once the job has ended for good
 * @param stepNames by step id
 * @param placements where each transform runs, by node
 * @param layouts of the stateful nodes
 * @param parts how a snapshot knows each node
 * @param isBounded whether all of its input is
 */
public record JobPlan(
    Plan enginePlan,
    Map<StageKey, Stage> stages,
    List<Closeable> resources,
    List<TemporaryFolder> temporaryFolders,
    List<String> stepNames,
    List<List<Placement>> placements,
    Map<Integer, Layout> layouts,
    Supplier<List<Stored.Manifest.Part>> parts,
    boolean isBounded) {
  /** A grouping may have a stage for each kind of question. Any other node has one for all. */
  public record StageKey(int node, Task.Kind kind) {
    static StageKey of(int node) {
      return new StageKey(node, Task.Kind.PROCESS);
    }
  }

  /** The nodes of which some output goes on to another. */
  public Set<Integer> nodesWithReaders() {
    return enginePlan.getNodesList().stream()
        .flatMap(reader -> reader.getInputsList().stream())
        .map(Output::getNode)
        .collect(Collectors.toSet());
  }

  public Stage sourceAt(int node) {
    return Objects.requireNonNull(stages.get(StageKey.of(node)));
  }

  public Stage stageFor(Task task) {
    boolean isQuestion =
        task.kind() == Task.Kind.MERGE_WINDOWS || task.kind() == Task.Kind.MERGE_ACCUMULATORS;
    return Objects.requireNonNull(
        stages.get(isQuestion ? new StageKey(task.node(), task.kind()) : StageKey.of(task.node())));
  }
}
