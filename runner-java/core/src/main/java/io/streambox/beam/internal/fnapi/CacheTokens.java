package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.step.SideInput;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.ProcessBundleRequest.CacheToken;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/** Tells a harness when what it has cached of one stage's state is still good. Thread-safe. */
final class CacheTokens {
  private record Lease(Harness harness, String token) {}

  private final StageDescription stage;
  private final List<CacheToken> forSideInputs;
  private final Map<Integer, Lease> byShard = new ConcurrentHashMap<>();

  CacheTokens(StageDescription stage) {
    this.stage = stage;
    this.forSideInputs = forSideInputsOf(stage);
  }

  /** The harness that has the task's state in its cache, if any has. */
  @Nullable Harness holderOf(Task task) {
    Lease lease = byShard.get(task.split());
    return lease == null ? null : lease.harness();
  }

  List<CacheToken> forTask(Task task, Harness harness) {
    List<CacheToken> tokens = new ArrayList<>(forSideInputs);
    if (stage.keyed() != null) {
      // A harness caches its own writes, so only a task that ran elsewhere outdates it.
      Lease lease =
          byShard.compute(
              task.split(),
              (shard, last) ->
                  last != null && last.harness().equals(harness)
                      ? last
                      : new Lease(harness, UUID.randomUUID().toString()));
      tokens.add(
          token(lease.token()).setUserState(CacheToken.UserState.getDefaultInstance()).build());
    }
    return tokens;
  }

  private static List<CacheToken> forSideInputsOf(StageDescription stage) {
    String unique = UUID.randomUUID().toString();
    List<CacheToken> tokens = new ArrayList<>();
    for (SideInput side : stage.sideInputs()) {
      if (side.isTriggered()) {
        // A later bundle would go on from the cached pages of one pane into another.
        continue;
      }
      stage
          .descriptor()
          .getTransformsMap()
          .forEach(
              (id, transform) -> {
                if (transform.containsInputs(side.tag())) {
                  tokens.add(
                      token(unique + side.tag())
                          .setSideInput(
                              CacheToken.SideInput.newBuilder()
                                  .setTransformId(id)
                                  .setSideInputId(side.tag()))
                          .build());
                }
              });
    }
    return tokens;
  }

  private static CacheToken.Builder token(String text) {
    return CacheToken.newBuilder().setToken(ByteString.copyFromUtf8(text));
  }
}
