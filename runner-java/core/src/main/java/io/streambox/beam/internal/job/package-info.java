/** Lends threads to the engine for the life of one job. */
@Internal
package io.streambox.beam.internal.job;

import org.apache.beam.sdk.annotations.Internal;
