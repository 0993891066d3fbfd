package io.streambox.beam.internal.step.combine;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.PerThreadCoder;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.step.FunctionCallSite;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.Combine.CombineFn;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.apache.beam.sdk.values.KV;

/**
 * Makes the steps of a user's CombineFn that is split around its grouping. Inputs are added to
 * accumulators before the grouping, and the accumulators are merged after it.
 */
public final class LiftedCombine {
  private static final int ACCUMULATORS_PER_MERGE = 256;

  private final byte[] serializedFn;
  private final Coder<?> keyCoder;
  private final Codec accumulators;

  public LiftedCombine(byte[] serializedFn, Coder<?> keyCoder, Codec accumulators) {
    this.serializedFn = serializedFn;
    this.keyCoder = PerThreadCoder.of(keyCoder);
    this.accumulators = accumulators;
  }

  /**
   * Returns the step that adds KVs to accumulators, and gives the accumulators to the step that
   * {@code sink} makes.
   */
  public StepFactory foldInto(StepFactory sink, FoldCopiers copiers) {
    ClassCopy<Receiver> fold = Receiver.copyOf(FoldInputsStep.class);
    return (context, outputs) ->
        fold.newInstance(
            context, newFn(), keyCoder, accumulators, copiers, sink.create(context, outputs));
  }

  /**
   * Returns the step that adds each KV to a new accumulator of its own, and gives that to the step
   * that {@code sink} makes. It is for a grouping whose trigger must see every input.
   */
  public StepFactory convertInto(StepFactory sink) {
    FunctionCallSite site = new FunctionCallSite();
    return (context, outputs) -> {
      CombineFn<Object, Object, Object> fn = newFn();
      ProcessFunction<KV<?, Object>, ?> convert =
          pair -> KV.of(pair.getKey(), fn.addInput(fn.createAccumulator(), pair.getValue()));
      return site.newMapStep(context, convert, sink.create(context, outputs));
    };
  }

  /**
   * Returns the step that merges each key's accumulators and extracts the output. Merging is free
   * to change the accumulators, since each window has its own decoded copies.
   */
  public StepFactory mergeAndExtract() {
    return mergeAnd(CombineFn::extractOutput);
  }

  /** Returns the step that merges each key's accumulators into one compacted accumulator. */
  public StepFactory mergeAndCompact() {
    return mergeAnd(CombineFn::compact);
  }

  private StepFactory mergeAnd(BiFunction<CombineFn<Object, Object, Object>, Object, ?> then) {
    FunctionCallSite site = new FunctionCallSite();
    return (context, outputs) -> {
      CombineFn<Object, Object, Object> fn = newFn();
      ProcessFunction<KV<?, Iterable<?>>, ?> finish =
          group -> KV.of(group.getKey(), then.apply(fn, merge(fn, group.getValue())));
      return site.newMapStep(context, finish, outputs.get(0));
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
    return batch.isEmpty() ? fn.createAccumulator() : fn.mergeAccumulators(batch);
  }

  @SuppressWarnings("unchecked")
  private CombineFn<Object, Object, Object> newFn() {
    return (CombineFn<Object, Object, Object>)
        JavaSerialization.fromBytes(serializedFn, "CombineFn");
  }
}
