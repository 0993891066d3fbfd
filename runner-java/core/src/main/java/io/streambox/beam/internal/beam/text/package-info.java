/** Reads the lines of TextIO's files by the block, once Beam's own reader has found the first. */
@Internal
package io.streambox.beam.internal.beam.text;

import org.apache.beam.sdk.annotations.Internal;
