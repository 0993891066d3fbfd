/**
 * The parts of Beam's internals that a host needs: the portable pipeline, a job's metrics and
 * Beam's release.
 */
@Internal
package io.streambox.beam.internal.beam.job;

import org.apache.beam.sdk.annotations.Internal;
