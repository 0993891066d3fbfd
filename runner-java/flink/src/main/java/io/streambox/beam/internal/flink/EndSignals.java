package io.streambox.beam.internal.flink;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * How an operator tells a pacer in another task of its slot that it is over. They cannot be one
 * task: Flink does not restore a source that is chained to an operator with several inputs.
 * Thread-safe.
 */
final class EndSignals {
  private static final Map<String, CompletableFuture<Void>> ENDS = new ConcurrentHashMap<>();

  private EndSignals() {}

  static CompletableFuture<Void> endOf(String coLocationKey) {
    return ENDS.computeIfAbsent(coLocationKey, absent -> new CompletableFuture<>());
  }

  /** The two are restarted together, and only once both have left. */
  static void leave(String coLocationKey) {
    ENDS.remove(coLocationKey);
  }
}
