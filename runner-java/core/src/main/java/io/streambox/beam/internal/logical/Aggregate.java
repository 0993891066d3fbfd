package io.streambox.beam.internal.logical;

import io.streambox.beam.internal.python.combiners.PythonCombineFn;
import org.apache.beam.sdk.transforms.Combine.CombineFn;
import org.jspecify.annotations.Nullable;

/**
 * A Combine.perKey.
 *
 * @param strategy how the aggregate is computed, which the optimizer chooses
 * @param whyNotNative what EXPLAIN says if the engine has the function built in but does not
 *     compute it here, or else null
 * @param panes the input's pane policy, unless an optimizer rule has changed it for this operator
 */
public record Aggregate(
    String name,
    Combiner combiner,
    Strategy strategy,
    @Nullable String whyNotNative,
    PanePolicy panes,
    Edge input,
    Edge output)
    implements Operator.Unary, Stateful {
  /** How an aggregate is computed. */
  public enum Strategy {
    /** The general form: each element becomes an accumulator, and the engine groups those. */
    UNLIFTED,
    /** The stage before the grouping folds many elements into each accumulator. */
    LIFTED,
    /** The engine computes the built-in function. It stores its own state, not accumulators. */
    NATIVE,
    /** As {@link #NATIVE}, but the stage before gives the engine results over many elements. */
    LIFTED_NATIVE;

    public boolean isNative() {
      return this == NATIVE || this == LIFTED_NATIVE;
    }

    public boolean isLifted() {
      return this == LIFTED || this == LIFTED_NATIVE;
    }
  }

  /**
   * The user's CombineFn.
   *
   * @param portableFn the function in the form in which an SDK harness runs it
   * @param javaFn the function as a Java object, or null if it is another SDK's
   * @param builtIn the engine's equivalent of the function, or null if it has none
   * @param pythonFn Java's equivalent of a Python function's merging, or null if it has none
   * @param splitBySdk whether the pipeline's SDK has already split the combine into its phases
   */
  public record Combiner(
      SdkFunction portableFn,
      @Nullable CombineFn<?, ?, ?> javaFn,
      ElementType accumulatorType,
      @Nullable AggregateFunction builtIn,
      @Nullable PythonCombineFn pythonFn,
      boolean splitBySdk) {}

  /** Returns a combine in its general form. */
  public static Aggregate of(String name, Combiner combiner, Edge input, Edge output) {
    return new Aggregate(name, combiner, Strategy.UNLIFTED, null, input.panes(), input, output);
  }

  public Aggregate notNativeBecause(String reason) {
    return new Aggregate(name, combiner, strategy, reason, panes, input, output);
  }

  public Aggregate withStrategy(Strategy other) {
    return new Aggregate(name, combiner, other, whyNotNative, panes, input, output);
  }

  public Aggregate withPanes(PanePolicy other) {
    return new Aggregate(name, combiner, strategy, whyNotNative, other, input, output);
  }

  /**
   * Returns an edge of KVs of a key and an accumulator. The aggregate stores those KVs unless it is
   * native.
   */
  public Edge accumulators() {
    ElementType type = ElementType.kv(input.type().key(), combiner.accumulatorType());
    return input.derive("accumulators of " + output.id(), type);
  }

  @Override
  public StateId stateId() {
    return new StateId(name, StateId.Role.GROUPS);
  }
}
