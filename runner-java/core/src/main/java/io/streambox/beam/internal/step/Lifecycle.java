package io.streambox.beam.internal.step;

/**
 * What a step does before and after its elements. A bundle here is Beam's unit of a DoFn's work,
 * and not the engine's block of rows.
 */
public interface Lifecycle {
  default void startBundle() throws Exception {}

  /** Runs after the steps upstream have finished their bundles. The step may still output. */
  default void finishBundle() throws Exception {}

  default void teardown() throws Exception {}

  /** Whether the step runs user code to start or finish a bundle. */
  default boolean hasBundleMethods() {
    return false;
  }

  /**
   * Whether the step emits less for each input when bundles are longer, as a lifted CombineFn does.
   */
  default boolean gainsFromLongBundles() {
    return false;
  }
}
