package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.fragment.SubtaskContext;
import java.util.List;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.memory.MemoryReservationException;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.streaming.api.graph.NonChainedOutput;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.runtime.tasks.StreamTask;
import org.apache.flink.util.OutputTag;

/** Finds out from Flink what a subtask has been given. */
final class SubtaskContexts {
  private static final long MIN_MEMORY_BYTES = 2 << 20;

  private SubtaskContexts() {}

  /** Reserves the seat's memory for {@code owner}, which must release it. */
  static SubtaskContext reserve(
      Object owner, StreamTask<?, ?> task, StreamConfig operator, KeyGroupRange groups)
      throws MemoryReservationException {
    Environment environment = task.getEnvironment();
    ClassLoader classes = environment.getUserCodeClassLoader().asClassLoader();
    double fraction =
        operator.getManagedMemoryFractionOperatorUseCaseOfSlot(
            ManagedMemoryUseCase.OPERATOR,
            environment.getJobConfiguration(),
            environment.getTaskManagerInfo().getConfiguration(),
            classes);
    long bytes = fraction == 0 ? 0 : environment.getMemoryManager().computeMemorySize(fraction);
    if (bytes < MIN_MEMORY_BYTES) {
      throw new SuppressRestartsException(
          new IllegalStateException(
              "The engine for '%s' gets %d KiB of its slot's managed memory, and needs %d MiB. Raise taskmanager.memory.managed.size"
                  .formatted(operator.getOperatorName(), bytes >> 10, MIN_MEMORY_BYTES >> 20)));
    }
    environment.getMemoryManager().reserveMemory(owner, bytes);
    // A scheduler may have changed the parallelism since the job was planned.
    List<OutputTag<?>> tags =
        task.getConfiguration().getVertexNonChainedOutputs(classes).stream()
            .<OutputTag<?>>map(NonChainedOutput::getOutputTag)
            .toList();
    return new SubtaskContext(
        environment.getTaskInfo().getIndexOfThisSubtask(),
        // The job's, since rows are routed by it even from an operator that has only one group.
        environment.getExecutionConfig().getMaxParallelism(),
        groups.getStartKeyGroup(),
        groups.getEndKeyGroup(),
        reader ->
            environment
                .getWriter(tags.indexOf(OperatorGraph.tagOf(reader)))
                .getNumberOfSubpartitions(),
        bytes,
        environment.getTaskManagerInfo().getTmpWorkingDirectory().getPath());
  }
}
