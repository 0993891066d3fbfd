/** Runs the tasks of one source or stage of the plan. */
@Internal
package io.streambox.beam.internal.stage;

import org.apache.beam.sdk.annotations.Internal;
