/**
 * Reads and writes the engine's bundles, and represents an element's timestamp, windows and pane.
 */
@Internal
package io.streambox.beam.internal.bundle;

import org.apache.beam.sdk.annotations.Internal;
