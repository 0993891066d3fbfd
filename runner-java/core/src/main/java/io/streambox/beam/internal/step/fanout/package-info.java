/** Gives an element to several steps, with a copy for each step that could change it. */
@Internal
package io.streambox.beam.internal.step.fanout;

import org.apache.beam.sdk.annotations.Internal;
