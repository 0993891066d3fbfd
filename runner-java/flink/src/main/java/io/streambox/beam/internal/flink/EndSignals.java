package io.streambox.beam.internal.flink;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Lets an operator tell its {@link DriverReader}, which is in another Flink task of the same slot,
 * that the subtask has finished. The two cannot be one task, since Flink does not restore a source
 * that is chained to an operator with several inputs. A signal's key is the pair's co-location key
 * and subtask index. Thread-safe.
 */
final class EndSignals {
  private static final Map<String, CompletableFuture<Void>> ENDS = new ConcurrentHashMap<>();

  private EndSignals() {}

  /** Returns the future that the operator completes when its subtask has finished. */
  static CompletableFuture<Void> endOf(String signalKey) {
    return ENDS.computeIfAbsent(signalKey, absent -> new CompletableFuture<>());
  }

  /**
   * Forgets a signal. Flink restarts the operator and its reader together, and only once both have
   * closed and called this.
   */
  static void remove(String signalKey) {
    ENDS.remove(signalKey);
  }
}
