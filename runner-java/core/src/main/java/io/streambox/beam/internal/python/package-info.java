/**
 * What Java and the engine compute in place of a Python harness. Each part gives exactly Python's
 * result, or else leaves the work to Python.
 */
@Internal
package io.streambox.beam.internal.python;

import org.apache.beam.sdk.annotations.Internal;
