package io.streambox.beam.internal.step.combine;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.codec.ByteSink;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.Immutability;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.step.Lifecycle;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepContext;
import io.streambox.beam.internal.step.fanout.Copier;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.Combine.CombineFn;
import org.apache.beam.sdk.values.KV;
import org.jspecify.annotations.Nullable;

/**
 * Adds each input to an accumulator for its key and window, and emits the accumulators at the end
 * of the DoFn bundle. Sliding windows get an accumulator for each slice, and not for each window.
 *
 * <p>To bound memory, the accumulators are also emitted after a number of inputs. That limit adapts
 * to the accumulators' encoded size: it grows while they stay small, and shrinks if they grow with
 * their inputs, as a list does.
 *
 * <p>This class is a template for {@link ClassCopy}: each use of it in a job gets its own copy of
 * the class, which the JIT profiles separately.
 */
final class FoldInputsStep implements Receiver, Lifecycle {
  private static final long TARGET_BYTES_PER_FLUSH = 8 << 20;
  private static final int ENTRY_OVERHEAD_BYTES = 64;

  /** One accumulator in this many is encoded at a flush, to estimate the size of them all. */
  private static final int SAMPLE_EVERY = 16;

  private static final int MIN_INPUT_LIMIT = 64;
  private static final int MAX_INPUT_LIMIT = 4 << 20;

  private final StepContext context;
  private final CombineFn<@Nullable Object, Object, ?> fn;
  private final Coder<@Nullable Object> keyCoder;
  private final boolean keysHaveConsistentEquals;
  private final Codec accumulatorCodec;
  private final FoldCopiers copiers;
  private final Receiver next;
  private final Map<Object, Accumulators> byWindowOrSlice = new HashMap<>();
  private final ByteSink sample = new ByteSink();

  private @Nullable Accumulators current;
  private @Nullable Metadata currentMetadata;
  private long currentSliceStart;
  private long currentSliceEnd;

  private int inputsSinceFlush;
  private int inputLimit = 16 * MIN_INPUT_LIMIT;

  FoldInputsStep(
      StepContext context,
      CombineFn<@Nullable Object, Object, ?> fn,
      Coder<@Nullable Object> keyCoder,
      Codec accumulatorCodec,
      FoldCopiers copiers,
      Receiver next) {
    this.context = context;
    this.fn = fn;
    this.keyCoder = keyCoder;
    this.keysHaveConsistentEquals = keyCoder.consistentWithEquals();
    this.accumulatorCodec = accumulatorCodec;
    this.copiers = copiers;
    this.next = next;
    context.register(this);
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public void accept(@Nullable Object element, long timestamp, Metadata metadata) {
    try {
      context.enter();
      Accumulators accumulators = current;
      if (accumulators == null
          || metadata != currentMetadata
          || timestamp < currentSliceStart
          || timestamp >= currentSliceEnd) {
        accumulators = selectAccumulators(timestamp, metadata);
      }
      KV<?, ?> pair = (KV<?, ?>) Codec.notNull(element, "KV");
      Accumulators.Entry entry = entryOf(pair.getKey(), accumulators);
      Copier inputCopier = copiers.inputs();
      Object updated =
          inputCopier == null
              ? fn.addInput(entry.accumulator, pair.getValue())
              : addMutable(entry.accumulator, pair.getValue(), inputCopier);
      // Most CombineFns update in place, and skipping the store avoids the garbage collector's
      // write barrier.
      if (updated != entry.accumulator) {
        entry.accumulator = updated;
      }
      if (++inputsSinceFlush == inputLimit) {
        // The next limit is the number of inputs whose accumulators would have had the target size.
        // It grows at most fourfold at a time.
        long scaled = inputLimit * TARGET_BYTES_PER_FLUSH / flush();
        inputLimit =
            (int)
                Math.max(
                    MIN_INPUT_LIMIT, Math.min(scaled, Math.min(4L * inputLimit, MAX_INPUT_LIMIT)));
      }
    } catch (Throwable e) {
      throw context.fail(e);
    }
  }

  /**
   * Adds a mutable input. An accumulator whose fields are all immutable, such as numbers, cannot
   * keep a reference to the input, so the input needs no copy. The CombineFn may still return the
   * input, or a part of it, as the new accumulator, which is then copied.
   */
  @SuppressWarnings("ReferenceEquality")
  private Object addMutable(Object accumulator, @Nullable Object input, Copier inputCopier) {
    if (accumulator == null || !Immutability.ofContents(accumulator.getClass())) {
      return fn.addInput(accumulator, inputCopier.copy(input));
    }
    Object updated = fn.addInput(accumulator, input);
    Copier copier = copiers.accumulators();
    return updated == accumulator || updated == null || copier == null
        ? updated
        : Objects.requireNonNull(copier.copy(updated));
  }

  private @Nullable Object structuralValueOf(@Nullable Object key) {
    return keysHaveConsistentEquals ? key : keyCoder.structuralValue(key);
  }

  private Accumulators.Entry entryOf(@Nullable Object key, Accumulators accumulators) {
    Object structural = structuralValueOf(key);
    int hash = structural == null ? 0 : Accumulators.hash(structural.hashCode());
    Accumulators.@Nullable Entry[] slots = accumulators.slots;
    for (int probe = 0; probe < Accumulators.MAX_PROBES; probe++) {
      Accumulators.Entry entry = slots[Accumulators.slotOf(hash, probe, slots.length)];
      if (entry == null) {
        break;
      }
      if (entry.hash == hash
          && (structural == null
              ? entry.structuralKey == null
              : structural.equals(entry.structuralKey))) {
        return entry;
      }
    }
    Copier copier = copiers.keys();
    Object kept = copier == null ? key : copier.copy(key);
    Accumulators.Entry fresh =
        new Accumulators.Entry(
            copier == null ? structural : structuralValueOf(kept),
            hash,
            kept,
            fn.createAccumulator());
    accumulators.add(fresh);
    return fresh;
  }

  /**
   * Finds or creates the accumulators for an element's window or slice, and caches them for the
   * next element.
   */
  private Accumulators selectAccumulators(long timestamp, Metadata metadata) {
    WindowAssigner assigner = metadata.assigner();
    currentMetadata = metadata;
    currentSliceStart = assigner == null ? Long.MIN_VALUE : assigner.sliceStart(timestamp);
    currentSliceEnd = assigner == null ? Long.MAX_VALUE : assigner.sliceEnd(timestamp);
    Object windowOrSlice =
        assigner == null ? metadata.onlyWindow() : List.of(assigner, currentSliceStart);
    Accumulators found = byWindowOrSlice.get(windowOrSlice);
    if (found == null) {
      found = new Accumulators(timestamp, metadata);
      byWindowOrSlice.put(windowOrSlice, found);
    }
    current = found;
    return found;
  }

  @Override
  public boolean gainsFromLongBundles() {
    return true;
  }

  @Override
  public void finishBundle() throws IOException {
    flush();
  }

  /** Emits and forgets all the accumulators. Returns an estimate of the bytes that they took. */
  private long flush() throws IOException {
    long entries = 0;
    long sampled = 0;
    long sampledBytes = 0;
    for (Accumulators accumulators : byWindowOrSlice.values()) {
      for (Accumulators.Entry entry : accumulators.entries) {
        context.enter();
        Object accumulator = fn.compact(entry.accumulator);
        if (entries++ % SAMPLE_EVERY == 0) {
          sample.clear();
          accumulatorCodec.write(accumulator, sample);
          sampledBytes += sample.size();
          sampled++;
        }
        next.accept(KV.of(entry.key, accumulator), accumulators.timestamp, accumulators.metadata);
      }
    }
    byWindowOrSlice.clear();
    current = null;
    inputsSinceFlush = 0;
    return entries * (ENTRY_OVERHEAD_BYTES + sampledBytes / Math.max(sampled, 1));
  }
}
