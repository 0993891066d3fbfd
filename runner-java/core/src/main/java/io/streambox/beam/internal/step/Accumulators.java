package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.Metadata;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The accumulators of one window or slice, by the structural value of their key. */
final class Accumulators {
  static final class Entry {
    final @Nullable Object key;
    Object accumulator;

    Entry(@Nullable Object key, Object accumulator) {
      this.key = key;
      this.accumulator = accumulator;
    }
  }

  /** Any timestamp and metadata that put a row in the window or slice. */
  final long timestamp;

  final Metadata metadata;
  final Map<@Nullable Object, Entry> byKey = new HashMap<>();

  Accumulators(long timestamp, Metadata metadata) {
    this.timestamp = timestamp;
    this.metadata = metadata;
  }
}
