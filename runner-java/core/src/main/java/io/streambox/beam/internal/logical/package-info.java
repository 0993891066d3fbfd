/**
 * The logical plan: an immutable graph of operators joined by typed edges. It says what a pipeline
 * computes, and knows neither Beam's portable proto nor how the work is divided into the engine's
 * nodes and stages.
 *
 * <p>A plan is read by {@code internal.beam.pipeline}, rewritten by the rules of {@code
 * internal.optimize}, and turned into the engine's plan by {@code internal.lower}. This package
 * depends on none of those three.
 */
@Internal
package io.streambox.beam.internal.logical;

import org.apache.beam.sdk.annotations.Internal;
