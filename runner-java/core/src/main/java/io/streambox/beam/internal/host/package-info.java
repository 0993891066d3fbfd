/**
 * The task loop and the checkpoint coordinator, which the embedded host (package {@code job}) and
 * the Flink host (package {@code fragment}) share. A host lends threads to an engine and runs the
 * user code that the engine asks for.
 */
@Internal
package io.streambox.beam.internal.host;

import org.apache.beam.sdk.annotations.Internal;
