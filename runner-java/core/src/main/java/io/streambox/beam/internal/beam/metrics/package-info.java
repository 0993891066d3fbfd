/** Collects each thread's user metrics in Beam's metric containers. */
@Internal
package io.streambox.beam.internal.beam.metrics;

import org.apache.beam.sdk.annotations.Internal;
