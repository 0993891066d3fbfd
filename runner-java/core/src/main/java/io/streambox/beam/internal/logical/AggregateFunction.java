package io.streambox.beam.internal.logical;

import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.codec.WordCodec;
import io.streambox.beam.internal.proto.Grouping;

/**
 * An aggregate function that the engine computes. Planning knows a function only through this
 * record, so a new one needs nothing but an entry in {@code BuiltInAggregates}.
 *
 * @param name what EXPLAIN calls the function
 * @param storedName what a {@link StateFormat} calls the function, which must never change
 * @param spec the fields of the engine's grouping that select the function
 * @param argument what the function takes when it is applied to a field of a row
 * @param inputs turns an input into the word that the engine takes
 * @param results turns the engine's result into what the CombineFn would have returned
 * @param suitsTriggers whether the state is small enough for a triggered grouping, which reserves
 *     the state's full size for each key and window
 */
public record AggregateFunction(
    String name,
    String storedName,
    Grouping spec,
    Argument argument,
    WordCodec inputs,
    Codec results,
    boolean suitsTriggers) {
  /**
   * The largest native Top in a triggered grouping, which reserves the Top's full size for each key
   * and window. Past this count, short sessions would take far more memory than Beam's accumulators
   * do.
   */
  public static final int MAX_TRIGGERED_TOP_COUNT = 64;

  /** Keeps only the keys. Beam's Distinct combines nulls, so there is no result to decode. */
  public static final AggregateFunction DISTINCT =
      of(
          "distinct",
          Grouping.Reduction.SUM_INTEGER,
          Argument.IGNORED,
          WordCodec.ONE,
          Codecs.NOTHING);

  /** What a function takes, when it is applied to a field of a row. */
  public enum Argument {
    /** No field is read, and every row counts as 1. */
    IGNORED,
    /** The field has the type of the result. */
    SAME_AS_RESULT,
    /**
     * The field is any number, and is converted to a double. In a grouping that computes several
     * functions, this function takes two columns: the number and a count of 1.
     */
    COUNTED_DOUBLE
  }

  /** Returns a function that is one of the engine's reductions, whose result is a single word. */
  public static AggregateFunction of(
      String name,
      Grouping.Reduction reduction,
      Argument argument,
      WordCodec inputs,
      Codec results) {
    Grouping spec = Grouping.newBuilder().setReduction(reduction).build();
    return new AggregateFunction(
        name, reduction.name(), spec, argument, inputs, results, /* suitsTriggers= */ true);
  }

  /** Returns whether the state is one word, as that of a sum is, but not that of a mean. */
  public boolean hasOneWordState() {
    return !isWide() && spec.getReduction() != Grouping.Reduction.MEAN;
  }

  /** Returns whether the result has several words, as that of Top does. */
  public boolean isWide() {
    return spec.getParameterizedAggregateCase()
        != Grouping.ParameterizedAggregateCase.PARAMETERIZEDAGGREGATE_NOT_SET;
  }
}
