package io.streambox.beam.internal.logical;

/**
 * A part of Beam's portable proto that planning passes along without looking inside it. The package
 * {@code internal.beam.pipeline} wraps the proto as it reads the pipeline, and unwraps it when it
 * describes a stage to an SDK harness.
 */
public interface SdkPayload {}
