/**
 * Turns keys and values into the fields of a row, and back. docs/dev/codecs.md explains how a codec
 * is chosen and generated for each of Beam's coders.
 */
@Internal
package io.streambox.beam.internal.codec;

import org.apache.beam.sdk.annotations.Internal;
