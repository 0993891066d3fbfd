package io.streambox.beam.internal.job;

import io.streambox.beam.internal.status.WaitingSteps;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.beam.runners.core.metrics.MetricsContainerStepMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A job's threads, each of which has its own instance of every DoFn that it runs. So their number
 * is the parallelism, with one exception. User code that blocks them all for long may be waiting
 * for another step, and then a spare is added. The engine keeps it from a stage that has them all.
 * Thread-safe.
 */
final class Workers {
  private static final Logger LOG = LoggerFactory.getLogger(Workers.class);
  private static final long LOOK_EVERY_MILLIS = 100;
  private static final long SPARE_AFTER_MILLIS = 5000;
  private static final int MOST_SPARES = 4;

  final WaitingSteps waitingSteps;
  private final Attempt attempt;
  private final String name;
  private final Runnable onAllExited;

  // Guarded by this.
  private final List<Worker> live = new ArrayList<>();
  private final MetricsContainerStepMap exitedAttempted = new MetricsContainerStepMap();
  private final MetricsContainerStepMap exitedCommitted = new MetricsContainerStepMap();
  private int started;

  // The supervisor's.
  private long nextLookMillis = LOOK_EVERY_MILLIS;
  private List<Worker.@Nullable Position> positions = List.of();
  private long movedMillis;

  Workers(Attempt attempt, String name, Runnable onAllExited) {
    this.attempt = attempt;
    this.name = name;
    this.onAllExited = onAllExited;
    this.waitingSteps = new WaitingSteps(attempt.settings.threads());
  }

  void start() {
    startMore(attempt.settings.threads());
  }

  private void startMore(int count) {
    List<Worker> added = new ArrayList<>();
    synchronized (this) {
      // Once all have exited, the engine is closed.
      for (int i = 0; i < count && (started == 0 || !live.isEmpty()); i++) {
        added.add(new Worker(attempt, name + "-worker-" + started++));
        live.add(added.get(i));
      }
    }
    for (Worker worker : added) {
      try {
        worker.start();
      } catch (OutOfMemoryError noMoreThreads) {
        attempt.fail(noMoreThreads);
        exited(worker);
      }
    }
  }

  /** Called often, by one thread. */
  void watchForWaits() {
    if (attempt.clock.hasExpired() || attempt.clock.millis() < nextLookMillis) {
      return;
    }
    nextLookMillis = attempt.clock.deadlineIn(LOOK_EVERY_MILLIS);
    List<Worker> all;
    synchronized (this) {
      all = List.copyOf(live);
    }
    all.forEach(Worker::look);
    waitingSteps
        .add(all.stream().map(Worker::waitingStep).filter(Objects::nonNull).toList())
        .forEach(LOG::warn);
    if (haveBeenBlockedForLong(all)
        && attempt.settings.addsSpareThreads()
        && all.size() < attempt.settings.threads() + MOST_SPARES) {
      startMore(1);
    }
  }

  private boolean haveBeenBlockedForLong(List<Worker> all) {
    List<Worker.@Nullable Position> now = all.stream().map(Worker::position).toList();
    if (!now.equals(positions) || now.contains(null) || !all.stream().allMatch(Worker::isWaiting)) {
      positions = now;
      movedMillis = attempt.clock.millis();
    }
    return attempt.clock.millis() - movedMillis >= SPARE_AFTER_MILLIS;
  }

  void exited(Worker worker) {
    boolean isLast = false;
    try {
      synchronized (this) {
        live.remove(worker);
        isLast = live.isEmpty();
        worker.metrics().addTo(exitedAttempted, exitedCommitted);
      }
    } catch (OutOfMemoryError e) {
      attempt.fail(e);
    }
    if (isLast) {
      onAllExited.run();
    }
  }

  synchronized void interruptAll() {
    live.forEach(Worker::interrupt);
  }

  /** The compiled step that each task is in, by the task's id. */
  synchronized Map<Long, String> stepsRunning() {
    Map<Long, String> steps = new HashMap<>();
    live.forEach(worker -> worker.addStepTo(steps));
    return steps;
  }

  synchronized void addMetricsTo(
      MetricsContainerStepMap attempted, MetricsContainerStepMap committed) {
    attempted.updateAll(exitedAttempted);
    committed.updateAll(exitedCommitted);
    live.forEach(worker -> worker.metrics().addTo(attempted, committed));
  }
}
