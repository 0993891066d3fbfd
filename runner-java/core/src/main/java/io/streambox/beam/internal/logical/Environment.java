package io.streambox.beam.internal.logical;

import java.util.Set;

/**
 * The Beam environment in which some of the user's code runs.
 *
 * @param id the environment's id in the pipeline
 * @param usesHarness whether the code runs in an SDK harness, rather than as compiled steps
 * @param isPython whether the environment is Beam's Python SDK
 * @param compiledUrns the kinds of transform that the harness runs in generated loops
 */
public record Environment(
    String id, boolean usesHarness, boolean isPython, Set<String> compiledUrns) {
  /** Returns whether the harness has our Python package, and is to use it to compile stages. */
  public boolean compilesStages() {
    return !compiledUrns.isEmpty();
  }
}
