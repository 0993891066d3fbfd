/**
 * Implements Beam's Job, artifact staging and expansion APIs with Beam's own service classes. Each
 * submitted job is handed to an {@code Execution}, which knows nothing of those APIs.
 */
@Internal
package io.streambox.beam.internal.beam.jobapi;

import org.apache.beam.sdk.annotations.Internal;
