/** The inputs of stages that start at a source: Beam's sources, Impulse and TestStream. */
@Internal
package io.streambox.beam.internal.step.source;

import org.apache.beam.sdk.annotations.Internal;
