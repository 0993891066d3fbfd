package io.streambox.beam.internal.logical;

/**
 * Adds a shard id to the key of each KV, for {@code GroupIntoBatches.withShardedKey}. These are
 * Beam's shards of one key, and not those of a keyed node.
 *
 * @param batchSize how many elements of a key go to one shard before the next shard has its turn
 */
public record AssignShards(String name, long batchSize, Edge input, Edge output)
    implements Operator.Unary {}
