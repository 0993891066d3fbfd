/** Child JVMs, in which the job server runs users' Java code. */
@Internal
package io.streambox.beam.internal.process;

import org.apache.beam.sdk.annotations.Internal;
