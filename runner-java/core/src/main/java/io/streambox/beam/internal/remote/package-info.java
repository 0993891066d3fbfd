/** The engine on a worker, over gRPC. */
@Internal
package io.streambox.beam.internal.remote;

import org.apache.beam.sdk.annotations.Internal;
