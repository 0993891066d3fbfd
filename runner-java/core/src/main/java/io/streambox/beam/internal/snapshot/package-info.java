/** Internal: checkpoints and savepoints as files. docs/dev/snapshots.md describes their format. */
@NullMarked
package io.streambox.beam.internal.snapshot;

import org.jspecify.annotations.NullMarked;
