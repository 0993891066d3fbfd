/** Registers the runner and its flags, and turns the flags into checked settings. */
@Internal
package io.streambox.beam.internal.options;

import org.apache.beam.sdk.annotations.Internal;
