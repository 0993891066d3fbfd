/** Serves Beam's Job, artifact and expansion APIs. */
@Internal
package io.streambox.beam.internal.server;

import org.apache.beam.sdk.annotations.Internal;
