/**
 * Lowers an optimised logical plan to the engine's plan and the stages that go with it.
 *
 * <p>{@link io.streambox.beam.internal.lower.Lowering} works in three passes. The first turns each
 * operator into nodes of the engine and steps of the host, and so fuses the steps into stages. The
 * second chooses how the rows of each node are encoded, from where their writers and readers run.
 * The third builds the stages with those encodings, and the protobuf of the engine's plan.
 */
@Internal
package io.streambox.beam.internal.lower;

import org.apache.beam.sdk.annotations.Internal;
