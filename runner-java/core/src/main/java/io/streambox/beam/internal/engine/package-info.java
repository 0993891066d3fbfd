/** The engine as Java sees it, and its binding to the native library. */
@Internal
package io.streambox.beam.internal.engine;

import org.apache.beam.sdk.annotations.Internal;
