package io.streambox.beam.internal.step;

import io.streambox.beam.internal.codec.Codec;
import java.util.ArrayList;
import java.util.List;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.Combine.CombineFn;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.apache.beam.sdk.util.SerializableUtils;
import org.apache.beam.sdk.values.KV;

/** A user's CombineFn, split around the grouping: inputs are folded before it, merged after. */
public final class LiftedCombine {
  private static final int ACCUMULATORS_PER_MERGE = 256;

  private final byte[] serializedFn;
  private final Coder<?> keyCoder;
  private final Codec accumulators;

  public LiftedCombine(byte[] serializedFn, Coder<?> keyCoder, Codec accumulators) {
    this.serializedFn = serializedFn;
    this.keyCoder = keyCoder;
    this.accumulators = accumulators;
  }

  /** Folds KVs into accumulators, and gives those to the step that {@code sink} makes. */
  public StepFactory foldInto(StepFactory sink) {
    ClassCopy<Receiver> fold = ClassCopy.ofReceiver(FoldInputsStep.class);
    return (context, outputs) ->
        fold.newInstance(context, newFn(), keyCoder, accumulators, sink.create(context, outputs));
  }

  /** Turns each key's accumulators into its output. Each window has decoded copies of its own. */
  public StepFactory mergeAndExtract() {
    ClassCopy<Receiver> step = ClassCopy.ofReceiver(FunctionStep.class);
    return (context, outputs) -> {
      CombineFn<Object, Object, Object> fn = newFn();
      ProcessFunction<KV<?, Iterable<?>>, ?> finish =
          group -> KV.of(group.getKey(), fn.extractOutput(merge(fn, group.getValue())));
      return step.newInstance(context, LibraryFunction.Use.MAP, finish, outputs.get(0));
    };
  }

  private static Object merge(CombineFn<Object, Object, Object> fn, Iterable<?> all) {
    List<Object> batch = new ArrayList<>();
    for (Object accumulator : all) {
      if (batch.size() == ACCUMULATORS_PER_MERGE) {
        Object merged = fn.mergeAccumulators(batch);
        batch = new ArrayList<>();
        batch.add(merged);
      }
      batch.add(accumulator);
    }
    return fn.mergeAccumulators(batch);
  }

  @SuppressWarnings("unchecked")
  private CombineFn<Object, Object, Object> newFn() {
    return (CombineFn<Object, Object, Object>)
        SerializableUtils.deserializeFromByteArray(serializedFn, "CombineFn");
  }
}
