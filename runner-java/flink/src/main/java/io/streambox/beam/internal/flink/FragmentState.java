package io.streambox.beam.internal.flink;

import io.streambox.beam.internal.fragment.Fragment;
import io.streambox.beam.internal.fragment.SubtaskSnapshots;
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

/** Where a subtask's snapshots go in Flink's, but for its splits. For the task's thread. */
final class FragmentState {
  private static final String TRAITS = "traits";

  private final SubtaskSnapshots snapshots;
  private final BroadcastState<String, byte[]> traits;

  /** Null if the fragment has none. */
  private final @Nullable ListState<byte[]> views;

  /** Restores the subtask, if there is anything to restore it from. */
  FragmentState(Fragment fragment, SubtaskSnapshots snapshots, StateInitializationContext context)
      throws Exception {
    this.snapshots = snapshots;
    OperatorStateStore store = context.getOperatorStateStore();
    this.traits =
        store.getBroadcastState(
            new MapStateDescriptor<>(
                TRAITS, StringSerializer.INSTANCE, BytePrimitiveArraySerializer.INSTANCE));
    this.views =
        fragment.views().isEmpty()
            ? null
            : store.getUnionListState(
                new ListStateDescriptor<>("views", BytePrimitiveArraySerializer.INSTANCE));
    if (context.isRestored()) {
      restore(context);
    }
    traits.put(TRAITS, snapshots.traits());
  }

  private void restore(StateInitializationContext context) throws Exception {
    try {
      if (traits.contains(TRAITS)) {
        snapshots.checkStateSchema(traits.get(TRAITS));
      }
    } catch (IllegalArgumentException doesNotFit) {
      throw new SuppressRestartsException(doesNotFit);
    }
    snapshots.restore(
        views == null ? List.of() : views.get(),
        sink -> RawState.read(context.getRawKeyedStateInputs(), sink));
    setViews(List.of());
  }

  void setViews(List<byte[]> copy) throws Exception {
    if (views != null) {
      views.update(copy);
    }
  }
}
