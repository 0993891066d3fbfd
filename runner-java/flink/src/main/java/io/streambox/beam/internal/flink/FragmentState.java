package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.fragment.Fragment;
import io.streambox.beam.internal.fragment.SubtaskCheckpoints;
import java.util.List;
import org.apache.flink.api.common.state.BroadcastState;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.OperatorStateStore;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.jspecify.annotations.Nullable;

/**
 * The Flink operator state that keeps a subtask's state schema and the contents of its side inputs,
 * which are called views here. This class also restores the subtask. {@link RawState} writes the
 * state of the fragment's head, and {@link DriverReader} keeps the source's splits. Only the Flink
 * task's thread may use this class.
 */
final class FragmentState {
  /**
   * The name of the broadcast state, and of its one key. Savepoints store this name, so it must not
   * change.
   */
  private static final String STATE_SCHEMA = "traits";

  private final SubtaskCheckpoints checkpoints;
  private final BroadcastState<String, byte[]> stateSchema;

  /** The subtasks' copies of the side-input views, or null if the fragment has no side inputs. */
  private final @Nullable ListState<byte[]> views;

  /** Registers the state, and restores the subtask if Flink has a snapshot for it. */
  FragmentState(
      Fragment fragment, SubtaskCheckpoints checkpoints, StateInitializationContext context)
      throws Exception {
    this.checkpoints = checkpoints;
    OperatorStateStore store = context.getOperatorStateStore();
    this.stateSchema = stateSchemaIn(store);
    this.views =
        fragment.views().isEmpty()
            ? null
            : store.getUnionListState(
                new ListStateDescriptor<>("views", BytePrimitiveArraySerializer.INSTANCE));
    if (context.isRestored()) {
      restore(context);
    }
    stateSchema.put(STATE_SCHEMA, checkpoints.stateSchema());
  }

  private static BroadcastState<String, byte[]> stateSchemaIn(OperatorStateStore store)
      throws Exception {
    return store.getBroadcastState(
        new MapStateDescriptor<>(
            STATE_SCHEMA, StringSerializer.INSTANCE, BytePrimitiveArraySerializer.INSTANCE));
  }

  /** Returns the state schema in an operator's restored state, or null if it has none. */
  static byte @Nullable [] readStateSchema(OperatorStateStore store) throws Exception {
    return stateSchemaIn(store).get(STATE_SCHEMA);
  }

  private void restore(StateInitializationContext context) throws Exception {
    try {
      if (stateSchema.contains(STATE_SCHEMA)) {
        checkpoints.checkStateSchema(stateSchema.get(STATE_SCHEMA));
      }
    } catch (IllegalArgumentException doesNotFit) {
      throw new SuppressRestartsException(doesNotFit);
    }
    checkpoints.restore(
        views == null ? List.of() : views.get(),
        sink -> RawState.read(context.getRawKeyedStateInputs(), sink));
    // Union state has given this subtask the copies of all the subtasks. They are dropped, so that
    // the next checkpoint does not store them again.
    setViews(List.of());
  }

  /**
   * Sets this subtask's copy of the views for the next checkpoint. It is empty if another subtask's
   * copy will do.
   */
  void setViews(List<byte[]> ownViews) throws Exception {
    if (views != null) {
      views.update(ownViews);
    }
  }
}
