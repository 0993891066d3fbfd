/** Serves a job's web page and its metrics over HTTP. */
@Internal
package io.streambox.beam.internal.page;

import org.apache.beam.sdk.annotations.Internal;
