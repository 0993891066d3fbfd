/**
 * Internal: what the public row transforms become once their fields are known. Each expands to
 * plain Beam, and tells the translator how to run it natively instead.
 */
@NullMarked
package io.streambox.beam.internal.rows;

import org.jspecify.annotations.NullMarked;
