/**
 * The internal transforms that the public row transforms expand to once their input's schema is
 * known. Each expands to standard Beam transforms, and also tells the planner how the engine can
 * run it instead.
 */
@NullMarked
package io.streambox.beam.internal.rows;

import org.jspecify.annotations.NullMarked;
