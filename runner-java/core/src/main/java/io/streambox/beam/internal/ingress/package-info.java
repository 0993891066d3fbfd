/** StreamIO's settings, and its expansion to plain Beam over the engine's listener and parsers. */
@Internal
package io.streambox.beam.internal.ingress;

import org.apache.beam.sdk.annotations.Internal;
