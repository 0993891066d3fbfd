package io.streambox.beam.internal.logical;

/**
 * A part of Beam's portable proto that planning passes along without looking inside it. The adapter
 * that reads the pipeline makes these, and takes them back when a stage is built.
 */
public interface SdkPayload {}
