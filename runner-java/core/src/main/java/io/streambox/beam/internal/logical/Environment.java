package io.streambox.beam.internal.logical;

/**
 * The Beam environment in which some of the user's code runs.
 *
 * @param id the environment's id in the pipeline
 * @param usesHarness whether the code runs in an SDK harness, rather than as compiled steps
 * @param isPython whether the environment is Beam's Python SDK
 */
public record Environment(String id, boolean usesHarness, boolean isPython) {}
