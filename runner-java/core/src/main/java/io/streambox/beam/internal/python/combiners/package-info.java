/**
 * Python's values and common CombineFns, in Java, so that accumulators can merge without Python.
 */
@Internal
package io.streambox.beam.internal.python.combiners;

import org.apache.beam.sdk.annotations.Internal;
