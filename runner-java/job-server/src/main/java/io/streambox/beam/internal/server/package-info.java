/** The program {@code streambox-job-server}: its command line, and how it runs each job. */
@Internal
package io.streambox.beam.internal.server;

import org.apache.beam.sdk.annotations.Internal;
