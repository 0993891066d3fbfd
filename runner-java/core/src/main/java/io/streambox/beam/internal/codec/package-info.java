/** Turns keys and values into the fields of a row, and back. */
@Internal
package io.streambox.beam.internal.codec;

import org.apache.beam.sdk.annotations.Internal;
