/**
 * Internal: what the public row transforms become once their fields are known. Each class expands
 * to plain Beam, and also tells the planner how to run it natively instead.
 */
@NullMarked
package io.streambox.beam.internal.rows;

import org.jspecify.annotations.NullMarked;
