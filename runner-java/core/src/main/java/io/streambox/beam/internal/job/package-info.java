/**
 * The embedded host: runs a job from this process, lending threads to its engine and restarting it
 * after failures.
 */
@Internal
package io.streambox.beam.internal.job;

import org.apache.beam.sdk.annotations.Internal;
