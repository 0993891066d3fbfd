package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.beam.PrivateFields;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.codec.WordCodec;
import io.streambox.beam.internal.proto.Grouping;
import org.apache.beam.sdk.transforms.Top;
import org.jspecify.annotations.Nullable;

/** Beam's Top of numbers in their natural order, as the engine computes it. */
record NativeTop(NativeAggregate aggregate, Grouping.Top spec) {
  private static final int MAX_KEPT = 1024;

  /** Null unless it is one, in windows that close once. */
  static @Nullable NativeTop of(Object combineFn, Dataset pairs, Coders coders) {
    Class<?> type = combineFn.getClass();
    // Top's own anonymous subclasses only capture a type.
    if (!(combineFn instanceof Top.TopCombineFn)
        || type.getEnclosingClass() != Top.class
        || !Groupings.closesOnce(pairs)
        || !(Codecs.forValue(coders.get(coders.valueOf(pairs.coderId())))
            instanceof WordCodec numbers)
        || !(PrivateFields.read(combineFn, Top.TopCombineFn.class, "count")
            instanceof Integer count)
        || count < 1
        || count > MAX_KEPT) {
      return null;
    }
    Object order = PrivateFields.read(combineFn, Top.TopCombineFn.class, "compareFn");
    if (order == null
        || (order.getClass() != Top.Natural.class && order.getClass() != Top.Reversed.class)) {
      return null;
    }
    return new NativeTop(
        new NativeAggregate(
            "top " + count, Grouping.Reduction.ALL_VALUES, numbers, Codecs.listOf(numbers)),
        Grouping.Top.newBuilder()
            .setCount(count)
            .setSmallest(order instanceof Top.Reversed)
            .setOfDoubles(numbers.equals(WordCodec.DOUBLE))
            .build());
  }
}
