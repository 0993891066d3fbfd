package io.streambox.beam.internal.beam;

import org.apache.beam.sdk.util.ShardedKey;
import org.jspecify.annotations.Nullable;

/** Makes the keys of {@code GroupIntoBatches.withShardedKey}, whose class is internal to Beam. */
public final class ShardedKeys {
  private ShardedKeys() {}

  public static Object of(@Nullable Object key, byte[] shardId) {
    return ShardedKey.of(key, shardId);
  }
}
