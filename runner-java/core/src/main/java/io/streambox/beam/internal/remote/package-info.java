/** The client for an engine that runs in a {@code streambox-worker}. */
@Internal
package io.streambox.beam.internal.remote;

import org.apache.beam.sdk.annotations.Internal;
