/** What a running job is doing and what it is waiting for, as statistics and in words. */
@Internal
package io.streambox.beam.internal.status;

import org.apache.beam.sdk.annotations.Internal;
