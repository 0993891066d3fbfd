/** Beam's serialised forms of a pipeline's options. */
@Internal
package io.streambox.beam.internal.beam.options;

import org.apache.beam.sdk.annotations.Internal;
