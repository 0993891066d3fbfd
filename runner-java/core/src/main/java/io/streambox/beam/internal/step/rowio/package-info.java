/** Decodes the engine's rows at the start of a stage, and encodes elements as rows at its end. */
@Internal
package io.streambox.beam.internal.step.rowio;

import org.apache.beam.sdk.annotations.Internal;
