package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.beam.PrivateFields;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.codec.WordCodec;
import io.streambox.beam.internal.proto.Grouping.Reduction;
import java.util.Map;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Distinct;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.Min;
import org.apache.beam.sdk.transforms.Sum;
import org.jspecify.annotations.Nullable;

/** One of Beam's own CombineFns that the engine computes, and how its values get there and back. */
record NativeAggregate(String name, Reduction reduction, WordCodec inputs, Codec results) {
  /** Distinct combines nulls, and only the keys matter. */
  static final NativeAggregate DISTINCT =
      new NativeAggregate("distinct", Reduction.SUM_INTEGER, WordCodec.ONE, Codecs.NOTHING);

  /** By exact class, so that a user's subclass stays user code. */
  private static final Map<Class<?>, NativeAggregate> BY_CLASS =
      Map.ofEntries(
          entry(Count.combineFn(), "count", Reduction.SUM_INTEGER, WordCodec.ONE, WordCodec.LONG),
          entry(Sum.ofIntegers(), "sum", Reduction.SUM_INTEGER, WordCodec.INTEGER),
          entry(Sum.ofLongs(), "sum", Reduction.SUM_INTEGER, WordCodec.LONG),
          entry(Sum.ofDoubles(), "sum", Reduction.SUM_DOUBLE, WordCodec.DOUBLE),
          entry(Min.ofIntegers(), "min", Reduction.MIN_INTEGER, WordCodec.CLAMPED_INTEGER),
          entry(Min.ofLongs(), "min", Reduction.MIN_INTEGER, WordCodec.LONG),
          entry(Min.ofDoubles(), "min", Reduction.MIN_DOUBLE, WordCodec.DOUBLE),
          entry(Max.ofIntegers(), "max", Reduction.MAX_INTEGER, WordCodec.CLAMPED_INTEGER),
          entry(Max.ofLongs(), "max", Reduction.MAX_INTEGER, WordCodec.LONG),
          entry(Max.ofDoubles(), "max", Reduction.MAX_DOUBLE, WordCodec.DOUBLE),
          entry(Mean.of(), "mean", Reduction.MEAN, WordCodec.DOUBLE));

  static @Nullable NativeAggregate of(Object combineFn) {
    Object combiner =
        combineFn.getClass() == Combine.IterableCombineFn.class
            ? PrivateFields.read(combineFn, "combiner")
            : null;
    return combiner != null && combiner.getClass().getEnclosingClass() == Distinct.class
        ? DISTINCT
        : BY_CLASS.get(combineFn.getClass());
  }

  private static Map.Entry<Class<?>, NativeAggregate> entry(
      Object fn, String name, Reduction reduction, WordCodec values) {
    return entry(fn, name, reduction, values, values);
  }

  private static Map.Entry<Class<?>, NativeAggregate> entry(
      Object fn, String name, Reduction reduction, WordCodec inputs, WordCodec results) {
    return Map.entry(fn.getClass(), new NativeAggregate(name, reduction, inputs, results));
  }
}
