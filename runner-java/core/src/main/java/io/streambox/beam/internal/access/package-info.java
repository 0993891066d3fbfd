/** Keeps the machine's other users out of a job's files and listeners. */
@Internal
package io.streambox.beam.internal.access;

import org.apache.beam.sdk.annotations.Internal;
