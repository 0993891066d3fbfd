/** Reads side inputs from the engine, and defers the elements whose side inputs are not ready. */
@Internal
package io.streambox.beam.internal.step.sideinput;

import org.apache.beam.sdk.annotations.Internal;
