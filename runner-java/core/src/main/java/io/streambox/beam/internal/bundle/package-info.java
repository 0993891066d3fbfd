/** Reads and writes the engine's bundles, and what Beam knows of an element besides its value. */
@Internal
package io.streambox.beam.internal.bundle;

import org.apache.beam.sdk.annotations.Internal;
