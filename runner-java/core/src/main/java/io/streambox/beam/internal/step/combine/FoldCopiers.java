package io.streambox.beam.internal.step.combine;

import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.step.fanout.Copier;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.KvCoder;
import org.jspecify.annotations.Nullable;

/**
 * The copiers that a lifted CombineFn needs so that it keeps no object that the step upstream may
 * later change or reuse. A copier is null where no copy is needed.
 */
public record FoldCopiers(
    @Nullable Copier keys, @Nullable Copier inputs, @Nullable Copier accumulators) {
  public static FoldCopiers of(KvCoder<?, ?> pairs, Coder<?> accumulators, JobSettings settings) {
    return new FoldCopiers(
        Copier.of(pairs.getKeyCoder(), settings),
        Copier.of(pairs.getValueCoder(), settings),
        Copier.of(accumulators, settings));
  }
}
