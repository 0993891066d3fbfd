/** Marks what a task thread is doing, so that its time can be attributed to a step or a codec. */
@Internal
package io.streambox.beam.internal.profile;

import org.apache.beam.sdk.annotations.Internal;
