/**
 * The steps that a compiled stage is made of. Each step passes its elements to the next by a plain
 * call, with the timestamp and metadata as arguments, so nothing is allocated or looked up between
 * steps.
 */
@Internal
package io.streambox.beam.internal.step;

import org.apache.beam.sdk.annotations.Internal;
