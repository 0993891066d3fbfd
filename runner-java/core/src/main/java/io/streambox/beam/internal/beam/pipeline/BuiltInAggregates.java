package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.beam.PrivateFields;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.codec.WordCodec;
import io.streambox.beam.internal.logical.AggregateFunction;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.proto.Grouping;
import io.streambox.beam.internal.proto.Grouping.Reduction;
import java.util.List;
import java.util.Map;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Distinct;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.Min;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Top;
import org.jspecify.annotations.Nullable;

/**
 * Lists the CombineFns of Beam's own that the engine computes. When an aggregate is added to the
 * engine, give it an entry in {@link #BY_CLASS}, or a method like {@link #top} if it has
 * parameters, and mention it in {@link #CAPABILITIES}. Parameters must also be copied into a
 * triggered grouping by {@code GroupingNode}.
 */
final class BuiltInAggregates {
  /** These functions' lines in the manual's table of what the runner supports. */
  static final List<Capability> CAPABILITIES =
      List.of(
          Capability.builtIn(
              "Java's `Count`, `Sum`, `Min`, `Max`, `Mean`", "Of ints, longs and doubles"),
          Capability.builtIn(
              "Java's `Top` in natural order",
              "Up to 1,024 ints, longs or doubles; up to 64 with triggers or sessions"),
          Capability.builtIn("Java's `Distinct`", ""));

  private static final int MAX_TOP_COUNT = 1024;

  /**
   * Functions are matched by their exact class, so that a user's subclass stays user code. Each has
   * a codec that turns its inputs into words, and one that turns a word into its result. The
   * engine's minimum or maximum of no values is an extreme long, which must be clamped to an int.
   */
  private static final Map<Class<?>, AggregateFunction> BY_CLASS =
      Map.ofEntries(
          entry(
              Count.combineFn(),
              AggregateFunction.of(
                  "count",
                  Reduction.SUM_INTEGER,
                  AggregateFunction.Argument.IGNORED,
                  WordCodec.ONE,
                  WordCodec.LONG)),
          entry(Sum.ofIntegers(), "sum", Reduction.SUM_INTEGER, WordCodec.INTEGER),
          entry(Sum.ofLongs(), "sum", Reduction.SUM_INTEGER, WordCodec.LONG),
          entry(Sum.ofDoubles(), "sum", Reduction.SUM_DOUBLE, WordCodec.DOUBLE),
          entry(Min.ofIntegers(), "min", Reduction.MIN_INTEGER, WordCodec.CLAMPED_INTEGER),
          entry(Min.ofLongs(), "min", Reduction.MIN_INTEGER, WordCodec.LONG),
          entry(Min.ofDoubles(), "min", Reduction.MIN_DOUBLE, WordCodec.DOUBLE),
          entry(Max.ofIntegers(), "max", Reduction.MAX_INTEGER, WordCodec.CLAMPED_INTEGER),
          entry(Max.ofLongs(), "max", Reduction.MAX_INTEGER, WordCodec.LONG),
          entry(Max.ofDoubles(), "max", Reduction.MAX_DOUBLE, WordCodec.DOUBLE),
          entry(
              Mean.of(),
              AggregateFunction.of(
                  "mean",
                  Reduction.MEAN,
                  AggregateFunction.Argument.COUNTED_DOUBLE,
                  WordCodec.DOUBLE,
                  WordCodec.DOUBLE)));

  private BuiltInAggregates() {}

  /** Returns the engine's equivalent of a CombineFn over these values, or null if it has none. */
  static @Nullable AggregateFunction recognize(Object combineFn, ElementType values) {
    if (isDistinct(combineFn)) {
      return AggregateFunction.DISTINCT;
    }
    return combineFn instanceof Top.TopCombineFn
        ? top(combineFn, values)
        : recognizeForField(combineFn);
  }

  /**
   * Returns the engine's equivalent of a CombineFn over a row's field, or null if it has none. Only
   * functions whose result is one word are recognised.
   */
  static @Nullable AggregateFunction recognizeForField(Object combineFn) {
    return BY_CLASS.get(combineFn.getClass());
  }

  private static boolean isDistinct(Object combineFn) {
    Object combiner =
        combineFn.getClass() == Combine.IterableCombineFn.class
            ? PrivateFields.read(combineFn, "combiner")
            : null;
    return combiner != null && combiner.getClass().getEnclosingClass() == Distinct.class;
  }

  /** Returns null unless this is a Top of numbers in their natural order, or its reverse. */
  private static @Nullable AggregateFunction top(Object combineFn, ElementType values) {
    Object order = PrivateFields.read(combineFn, Top.TopCombineFn.class, "compareFn");
    // Top's own anonymous subclasses are accepted, since they only capture a type.
    if (combineFn.getClass().getEnclosingClass() != Top.class
        || order == null
        || (order.getClass() != Top.Natural.class && order.getClass() != Top.Reversed.class)
        || !(Codecs.forValue(values.coder()) instanceof WordCodec numbers)
        || !(PrivateFields.read(combineFn, Top.TopCombineFn.class, "count")
            instanceof Integer count)
        || count < 1
        || count > MAX_TOP_COUNT) {
      return null;
    }
    boolean smallest = order instanceof Top.Reversed;
    Grouping.Builder spec = Grouping.newBuilder();
    spec.getTopBuilder()
        .setCount(count)
        .setSmallest(smallest)
        .setOfDoubles(numbers.equals(WordCodec.DOUBLE));
    return new AggregateFunction(
        "top " + count,
        /* storedName= */ (smallest ? "SMALLEST " : "LARGEST ") + count,
        spec.build(),
        AggregateFunction.Argument.SAME_AS_RESULT,
        /* inputs= */ numbers,
        /* results= */ Codecs.listOf(numbers),
        /* suitsTriggers= */ count <= AggregateFunction.MAX_TRIGGERED_TOP_COUNT);
  }

  /** Makes the entry of a function whose inputs and results have the same type. */
  private static Map.Entry<Class<?>, AggregateFunction> entry(
      Object combineFn, String name, Reduction reduction, WordCodec values) {
    return entry(
        combineFn,
        AggregateFunction.of(
            name, reduction, AggregateFunction.Argument.SAME_AS_RESULT, values, values));
  }

  private static Map.Entry<Class<?>, AggregateFunction> entry(
      Object combineFn, AggregateFunction function) {
    return Map.entry(combineFn.getClass(), function);
  }
}
