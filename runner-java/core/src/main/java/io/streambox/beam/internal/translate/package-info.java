/** The planner's entry point, and the planned job that it gives to a host. */
@Internal
package io.streambox.beam.internal.translate;

import org.apache.beam.sdk.annotations.Internal;
