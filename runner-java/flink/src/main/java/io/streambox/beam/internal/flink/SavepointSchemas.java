package io.streambox.beam.internal.flink;

import java.io.DataInputStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.state.CompletedCheckpointStorageLocation;
import org.apache.flink.runtime.state.DefaultOperatorStateBackendBuilder;
import org.apache.flink.runtime.state.OperatorStateBackend;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads, on the client, how the state in a savepoint is encoded. The form in which a step is
 * planned decides how the job is cut into operators, so the client must know it before it submits
 * the job. Each subtask sees only its own operator's state, and sees it too late.
 */
final class SavepointSchemas {
  private static final Logger LOG = LoggerFactory.getLogger(SavepointSchemas.class);

  private SavepointSchemas() {}

  /**
   * Returns each operator's state schema in the savepoint or retained checkpoint that the job is to
   * begin from. Returns none if there is no such snapshot, or if only the cluster can read it. The
   * job is then planned as a new one is, and a subtask refuses any state that does not fit.
   */
  static List<byte[]> read(ReadableConfig config) {
    String path = config.get(StateRecoveryOptions.SAVEPOINT_PATH);
    if (path == null) {
      return List.of();
    }
    try {
      return readAt(path);
    } catch (Exception | LinkageError e) {
      LOG.info(
          "Planning the job without the savepoint {}, which cannot be read here: {}",
          path,
          e.toString());
      return List.of();
    }
  }

  private static List<byte[]> readAt(String path) throws Exception {
    ClassLoader classes = SavepointSchemas.class.getClassLoader();
    CompletedCheckpointStorageLocation location =
        AbstractFsCheckpointStorageAccess.resolveCheckpointPointer(path);
    CheckpointMetadata metadata;
    try (DataInputStream in = new DataInputStream(location.getMetadataHandle().openInputStream())) {
      metadata = Checkpoints.loadCheckpointMetadata(in, classes, location.getExternalPointer());
    }
    List<byte[]> schemas = new ArrayList<>();
    for (OperatorState operator : metadata.getOperatorStates()) {
      // The schema is broadcast state, so any one subtask's copy will do.
      List<OperatorStateHandle> handles =
          operator.getStates().stream()
              .flatMap(subtask -> subtask.getManagedOperatorState().stream())
              .filter(
                  handle ->
                      handle
                          .getStateNameToPartitionOffsets()
                          .containsKey(FragmentState.STATE_SCHEMA))
              .limit(1)
              .toList();
      byte[] schema = schemaIn(handles, classes);
      if (schema != null) {
        schemas.add(schema);
      }
    }
    return schemas;
  }

  private static byte @Nullable [] schemaIn(List<OperatorStateHandle> handles, ClassLoader classes)
      throws Exception {
    try (CloseableRegistry streams = new CloseableRegistry();
        OperatorStateBackend backend =
            new DefaultOperatorStateBackendBuilder(
                    classes, new ExecutionConfig(), false, handles, streams)
                .build()) {
      return FragmentState.readStateSchema(backend);
    }
  }
}
