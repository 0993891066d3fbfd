/**
 * The adapter to Beam's internals. Only this package, those below it and the Fn API code may use
 * Beam's internal or vendored classes, read its private fields, or depend on its release.
 */
@Internal
package io.streambox.beam.internal.beam;

import org.apache.beam.sdk.annotations.Internal;
