package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.beam.JavaSerialization;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.CompletedCheckpointStorageLocation;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lists the operators of a Flink savepoint or retained checkpoint, before the job that restores it
 * is planned. The savepoint may be stored where only the cluster can read it, and a job of one task
 * then reads it there.
 */
final class SavepointReader {
  private static final Logger LOG = LoggerFactory.getLogger(SavepointReader.class);
  private static final String ACCUMULATOR = "operators";

  /** The deployment target of a program that the JobManager itself runs, in application mode. */
  private static final String IN_JOB_MANAGER = "embedded";

  private SavepointReader() {}

  /**
   * An operator of a savepoint.
   *
   * @param stateSchema the manifest that a fragment's operator stores, or null for an operator that
   *     is not a fragment's or had finished
   */
  @SuppressWarnings("ArrayRecordComponent") // These records are never compared.
  record StoredOperator(OperatorID id, boolean hadFinished, byte @Nullable [] stateSchema)
      implements Serializable {}

  /**
   * Reads the savepoint at {@code path}.
   *
   * @param newEnvironment is called only if this process cannot open the savepoint. Its environment
   *     must be used for nothing else, and must not restore the savepoint.
   * @throws IllegalArgumentException if the savepoint is damaged, or if neither this process nor
   *     the cluster can open it
   */
  static List<StoredOperator> read(
      String path, Supplier<StreamExecutionEnvironment> newEnvironment) {
    try {
      return readHere(path);
    } catch (IOException unreadable) {
      StreamExecutionEnvironment cluster = newEnvironment.get();
      if (IN_JOB_MANAGER.equals(cluster.getConfiguration().get(DeploymentOptions.TARGET))) {
        // A JobManager that has failed over runs the program again, perhaps long after the
        // savepoint was deleted, and then ignores its plan. Otherwise Flink itself reports the
        // savepoint.
        LOG.warn("Could not read {}: {}", path, unreadable.toString());
        return List.of();
      }
      LOG.info(
          "Reading {} on the cluster, as it cannot be read here: {}", path, unreadable.toString());
      return readOn(cluster, path);
    }
  }

  private static List<StoredOperator> readOn(StreamExecutionEnvironment cluster, String path) {
    cluster.setParallelism(1).fromData(path).map(new ReadFunction()).sinkTo(new DiscardingSink<>());
    try {
      return cluster
          .executeAsync("StreamBox reads " + path)
          .getJobExecutionResult()
          .join()
          .getAccumulatorResult(ACCUMULATOR);
    } catch (Exception e) {
      throw new IllegalArgumentException(
          "Could not read the savepoint %s, here or on the cluster: %s"
              .formatted(path, FlinkJob.rootCauseOf(e).getMessage()),
          e);
    }
  }

  private static final class ReadFunction extends RichMapFunction<String, String> {
    @Override
    public String map(String path) throws IOException {
      ListAccumulator<StoredOperator> operators = new ListAccumulator<>();
      readHere(path).forEach(operators::add);
      getRuntimeContext().addAccumulator(ACCUMULATOR, operators);
      return path;
    }
  }

  /**
   * Reads the savepoint in this process.
   *
   * @throws IOException if the savepoint cannot be found or opened
   * @throws IllegalArgumentException if it can be opened, but its contents cannot be read
   */
  private static List<StoredOperator> readHere(String path) throws IOException {
    CompletedCheckpointStorageLocation location =
        AbstractFsCheckpointStorageAccess.resolveCheckpointPointer(path);
    List<StoredOperator> operators = new ArrayList<>();
    InputStream in = location.getMetadataHandle().openInputStream();
    try (in) {
      for (OperatorState operator :
          Checkpoints.loadCheckpointMetadata(
                  new DataInputStream(in),
                  JavaSerialization.userClassLoader(),
                  location.getExternalPointer())
              .getOperatorStates()) {
        // Every subtask that was running has stored the same schema.
        Optional<OperatorStateHandle> handle =
            operator.getStates().stream()
                .flatMap(subtask -> subtask.getManagedOperatorState().stream())
                .findFirst();
        byte[] schema = handle.isPresent() ? FragmentState.readStateSchema(handle.get()) : null;
        operators.add(
            new StoredOperator(operator.getOperatorID(), operator.isFullyFinished(), schema));
      }
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "The savepoint %s is damaged, or was only partly read: %s"
              .formatted(path, FlinkJob.rootCauseOf(e)),
          e);
    }
    return operators;
  }
}
