/**
 * The rules that rewrite a logical plan. Each rule is one class that makes one decision, and is a
 * function from a plan to a plan. {@link io.streambox.beam.internal.optimize.Optimizer} lists them
 * in the order in which they are applied.
 */
@Internal
package io.streambox.beam.internal.optimize;

import org.apache.beam.sdk.annotations.Internal;
