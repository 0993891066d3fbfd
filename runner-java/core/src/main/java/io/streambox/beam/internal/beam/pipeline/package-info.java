/**
 * The planner's adapter to Beam's portable proto and to the private parts of Beam's transforms.
 *
 * <p>{@link io.streambox.beam.internal.beam.pipeline.TranslatedPipeline} reads a pipeline into a
 * logical plan. Its translators only recognise what a transform means, and leave the choice of how
 * to run it to the optimizer. In the other direction, {@link
 * io.streambox.beam.internal.beam.pipeline.HarnessTransforms} and {@link
 * io.streambox.beam.internal.beam.pipeline.HarnessStageBuilder} write the protos that tell an SDK
 * harness about a stage.
 */
@Internal
package io.streambox.beam.internal.beam.pipeline;

import org.apache.beam.sdk.annotations.Internal;
