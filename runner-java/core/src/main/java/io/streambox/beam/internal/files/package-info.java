/**
 * The steps that the runner adds to Beam's WriteFiles, so that the same input always gives the same
 * files.
 *
 * <p>Where sharding is left to the runner, Beam writes a file for each bundle, and bundles follow
 * the timing of tasks. Here each destination and window instead gets a file for each 64 MiB of its
 * encoded records. {@link ChunkRecords} packs the records, {@link NumberFilesFn} says which file
 * each chunk is for, {@link CollectFileFn} keeps a file's chunks until it has them all, and {@link
 * UnpackFile} gives their records to Beam's writer.
 */
@Internal
package io.streambox.beam.internal.files;

import org.apache.beam.sdk.annotations.Internal;
