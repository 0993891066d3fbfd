package io.streambox.beam.internal.job;

import com.google.common.util.concurrent.Uninterruptibles;
import io.streambox.beam.internal.threads.Daemons;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/**
 * The thread that writes an attempt's snapshots and runs its deferred finalizers (the actions that
 * acknowledge input), one action at a time. An action that throws fails the attempt. Thread-safe.
 */
final class CheckpointThread {
  private final ExecutorService executor;
  private final Consumer<Throwable> onFailure;

  CheckpointThread(String name, Consumer<Throwable> onFailure) {
    this.executor = Executors.newSingleThreadExecutor(Daemons.named(name));
    this.onFailure = onFailure;
  }

  Future<?> submit(Runnable action) {
    return executor.submit(
        () -> {
          try {
            action.run();
          } catch (Throwable e) {
            onFailure.accept(e);
          }
        });
  }

  /**
   * Interrupts the current action, and returns once it has ended and so no longer uses the engine.
   */
  void close() {
    executor.shutdownNow();
    Uninterruptibles.awaitTerminationUninterruptibly(executor);
  }
}
