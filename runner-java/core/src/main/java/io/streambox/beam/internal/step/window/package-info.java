/**
 * The steps that assign elements to windows, explode an element into its windows, and merge
 * windows.
 */
@Internal
package io.streambox.beam.internal.step.window;

import org.apache.beam.sdk.annotations.Internal;
