package io.streambox.beam.internal.step;

import io.streambox.beam.internal.beam.ShardedKeys;
import io.streambox.beam.internal.codec.PerThreadCoder;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLongArray;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.apache.beam.sdk.values.KV;
import org.jspecify.annotations.Nullable;

/**
 * Turns each KV's key into Beam's ShardedKey, for {@code GroupIntoBatches.withShardedKey}. A key's
 * records go to one shard until they fill a batch, and then to the next shard. Beam's default, a
 * shard for each thread, would leave a short batch in every shard. Thread-safe.
 */
public final class AssignShardedKeys implements StepFactory {
  /**
   * Keys are hashed to this many counters. Keys that share a counter only get batches that are less
   * full.
   */
  private static final int COUNTERS = 4096;

  /**
   * The most consecutive records of a key that go to one shard. It matters when batches are limited
   * by bytes or time, and not by count.
   */
  private static final long MAX_RECORDS_PER_SHARD = 1 << 16;

  private final Coder<@Nullable Object> keys;
  private final long recordsPerShard;
  private final byte[][] shardIds;
  private final AtomicLongArray recordCounts = new AtomicLongArray(COUNTERS);
  private final FunctionCallSite site = new FunctionCallSite();

  public AssignShardedKeys(Coder<?> keys, long batchSize, int shards) {
    this.keys = PerThreadCoder.of(keys);
    this.recordsPerShard = Math.max(1, Math.min(batchSize, MAX_RECORDS_PER_SHARD));
    this.shardIds = new byte[shards][];
    Arrays.setAll(shardIds, shard -> ByteBuffer.allocate(Integer.BYTES).putInt(shard).array());
  }

  @Override
  public Receiver create(StepContext context, List<Receiver> outputs) {
    ProcessFunction<KV<?, ?>, ?> assignShard = this::assignShard;
    return site.newMapStep(context, assignShard, outputs.get(0));
  }

  private KV<?, ?> assignShard(KV<?, ?> pair) {
    int counter = Math.floorMod(Objects.hashCode(keys.structuralValue(pair.getKey())), COUNTERS);
    int shard = (int) (recordCounts.getAndIncrement(counter) / recordsPerShard % shardIds.length);
    return KV.of(ShardedKeys.of(pair.getKey(), shardIds[shard]), pair.getValue());
  }
}
