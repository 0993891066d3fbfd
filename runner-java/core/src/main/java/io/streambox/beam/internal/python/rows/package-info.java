/**
 * Translates Python's expressions and aggregates of rows into the engine's.
 *
 * <p>Our Python package describes them in JSON, in {@code streambox/_rows}. A translation must give
 * Python's result for every value that the input's schema allows. If the engine would give another
 * for some value, or if Python could raise an exception, the translation throws {@link
 * io.streambox.beam.internal.beam.NotNativeException}, and the transform stays in Python.
 */
@Internal
package io.streambox.beam.internal.python.rows;

import org.apache.beam.sdk.annotations.Internal;
