package io.streambox.beam.internal.job;

import com.google.common.util.concurrent.Uninterruptibles;
import io.streambox.beam.internal.status.InputProgress;
import io.streambox.beam.internal.status.JobStatus;
import io.streambox.beam.internal.status.Observation;
import io.streambox.beam.internal.status.PlanFigures;
import io.streambox.beam.internal.status.ProgressLine;
import io.streambox.beam.internal.status.SnapshotLog;
import io.streambox.beam.internal.status.StallWatch;
import io.streambox.beam.internal.threads.Daemons;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Looks at a job every second, to keep its figures, report a stall and show its progress. It has a
 * thread of its own, so as never to hold up the job's clock. Thread-safe.
 */
final class Monitor {
  private static final Logger LOG = LoggerFactory.getLogger(Monitor.class);
  private static final long LOOK_EVERY_MILLIS = 1000;
  private static final long FRESH_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  /** What is known of one attempt. Its lock guards its figures; stalls are the thread's alone. */
  private static final class Watch {
    final Attempt attempt;
    final int restarts;
    private final PlanFigures figures;
    private final StallWatch stalls;
    private final InputProgress progress;
    private @Nullable Observation last;

    Watch(Attempt attempt, int restarts) {
      this.attempt = attempt;
      this.restarts = restarts;
      this.progress = new InputProgress(attempt::fail);
      this.figures = new PlanFigures(attempt.plan);
      this.stalls =
          new StallWatch(
              attempt.plan.enginePlan(), attempt.plan.layouts(), attempt.plan.isBounded());
    }

    synchronized Observation look(boolean mustBeNew) {
      if (last == null || mustBeNew || System.nanoTime() - last.nanos() > FRESH_NANOS) {
        last = attempt.observe();
        figures.add(last);
      }
      return last;
    }
  }

  private final String jobName;
  private final SnapshotLog snapshots;
  private final long startedAt = System.currentTimeMillis();
  private final long startedNanos = System.nanoTime();
  private final CountDownLatch ended = new CountDownLatch(1);
  private volatile Watch watch;
  private volatile long endedNanos;

  /** Guarded by this. */
  private @Nullable ProgressLine line;

  Monitor(Attempt first, SnapshotLog snapshots) {
    this.jobName = first.settings.jobName();
    this.snapshots = snapshots;
    this.watch = new Watch(first, 0);
  }

  void start(String threadName, Consumer<Error> onError) {
    Daemons.start(threadName, this::run, onError);
  }

  void noteRestart(Attempt next) {
    watch = new Watch(next, watch.restarts + 1);
  }

  synchronized void showProgressOnTerminal() {
    line = hasEnded() ? null : ProgressLine.onTerminal();
  }

  synchronized void stop() {
    endedNanos = System.nanoTime();
    ended.countDown();
    if (line != null) {
      line.erase();
      line = null;
    }
  }

  private boolean hasEnded() {
    return ended.getCount() == 0;
  }

  private void run() {
    while (!Uninterruptibles.awaitUninterruptibly(
        ended, LOOK_EVERY_MILLIS, TimeUnit.MILLISECONDS)) {
      Watch current = watch;
      Observation seen = current.look(false);
      if (current.attempt.isSucceeding()) {
        current.stalls.check(seen).ifPresent(report -> LOG.warn("Job '{}': {}", jobName, report));
      }
      if (showsProgress()) {
        show(describe());
      }
    }
  }

  private synchronized boolean showsProgress() {
    return line != null;
  }

  private synchronized void show(JobStatus.Run run) {
    if (line != null && run.elapsedMillis() >= ProgressLine.AFTER_MILLIS) {
      line.show(run);
    }
  }

  JobStatus.Run describe() {
    Watch current = watch;
    boolean hasEnded = hasEnded();
    long nanos = hasEnded ? endedNanos : System.nanoTime();
    JobStatus.Progress progress = current.progress.of(current.attempt.plan);
    synchronized (current) {
      current.look(hasEnded);
      return new JobStatus.Run(
          startedAt,
          TimeUnit.NANOSECONDS.toMillis(nanos - startedNanos),
          current.restarts,
          current.attempt.engineDescription,
          current.figures.nodes(hasEnded),
          current.figures.memory(),
          progress,
          hasEnded ? List.of() : current.attempt.workers.waitingSteps.advice(),
          snapshots.summary());
    }
  }
}
