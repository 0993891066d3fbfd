package io.streambox.beam.internal.job;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.stage.CompiledStage;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.step.CoarseClock;
import io.streambox.beam.internal.step.StepFailure;
import io.streambox.beam.internal.step.ThreadMetrics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import org.apache.beam.sdk.metrics.MetricsEnvironment;
import org.jspecify.annotations.Nullable;

/** One of a job's threads: it asks the engine for tasks and runs them, until the job is over. */
final class Worker implements Stage.Host {
  private static final long PAUSE_NANOS = TimeUnit.MICROSECONDS.toNanos(200);

  private record Running(long task, Stage.Runner runner, boolean isCompiled) {}

  private final Attempt attempt;
  private final ThreadMetrics metrics;
  private final Map<Stage, Stage.Runner> runners = new HashMap<>();
  private final Set<Integer> nodesWithReaders;
  private final Thread thread;
  private boolean tearingDown;
  private int openHarnessBundles;
  private volatile @Nullable Running running;
  private @Nullable List<Long> lastPosition;

  Worker(Attempt attempt, String name) {
    this.attempt = attempt;
    this.metrics = new ThreadMetrics(attempt.plan.stepNames());
    this.nodesWithReaders = attempt.plan.nodesWithReaders();
    this.thread = new Thread(this::run, name);
    // User code that ignores a cancellation must not keep the JVM alive.
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  /** Interrupts user code that is blocked, but never a teardown. */
  synchronized void interrupt() {
    if (!tearingDown) {
      thread.interrupt();
    }
  }

  private void run() {
    MetricsEnvironment.setCurrentContainer(metrics);
    boolean dismissed = false;
    try {
      for (Task task; !dismissed && (task = engine().next()) != null; ) {
        execute(task);
        metrics.commit();
        dismissed = attempt.workers.dismissOne();
      }
      if (!dismissed && attempt.isSucceeding()) {
        attempt.snapshots.acknowledgeTheRest();
      }
    } catch (Throwable e) {
      attempt.fail(e);
    } finally {
      tearDown();
      attempt.workers.exited(this, dismissed);
    }
  }

  private void execute(Task task) {
    if (task.kind() == Task.Kind.RESTORE) {
      attempt.snapshots.restore(task);
    } else if (task.kind() == Task.Kind.SNAPSHOT) {
      attempt.snapshots.take(task);
    } else {
      runStage(task);
    }
  }

  private void runStage(Task task) {
    Stage stage = attempt.plan.stageFor(task);
    Stage.Runner runner = runners.computeIfAbsent(stage, absent -> absent.newRunner(this));
    Running outer = running;
    running = new Running(task.id(), runner, stage instanceof CompiledStage);
    Outcome outcome = runner.run(task);
    List<Runnable> finalizers = runner.takeFinalizers();
    if (!finalizers.isEmpty()
        && (settings().recovery().takesCheckpoints() || nodesWithReaders.contains(task.node()))) {
      finalizers.forEach(each -> attempt.snapshots.acknowledgeLater(task.node(), task, each));
      engine().complete(task, outcome);
    } else {
      engine().complete(task, outcome);
      finalizers.forEach(Runnable::run);
    }
    running = outer;
  }

  /**
   * Whether it has been at one element, or waiting for one, all that time. For one other thread.
   */
  boolean isStuckSinceLastAsked() {
    Running now = running;
    List<Long> position = now == null ? null : List.of(now.task(), now.runner().progress());
    boolean stuck = position != null && position.equals(lastPosition);
    lastPosition = position;
    return stuck;
  }

  /** Adds the step that it is in by its task's id, if that is known. For any thread. */
  void addStepTo(Map<Long, String> steps) {
    Running now = running;
    if (now != null && now.isCompiled()) {
      steps.put(now.task(), metrics.stepName());
    }
  }

  private void tearDown() {
    synchronized (this) {
      tearingDown = true;
      Thread.interrupted();
    }
    for (Stage.Runner runner : runners.values()) {
      try {
        runner.teardown();
      } catch (StepFailure e) {
        attempt.failInCleanUp(e);
      }
    }
    if (attempt.isSucceeding()) {
      metrics.commit();
    }
  }

  @Override
  public Engine.Advice relieveDownstream(Task task, Engine.Advice first) {
    for (Engine.Advice advice = first; ; advice = engine().advise(task)) {
      if (advice == Engine.Advice.HELP_DOWNSTREAM) {
        Task next = engine().nextDownstream(task);
        if (next != null) {
          execute(next);
        }
      } else if (advice == Engine.Advice.WAIT) {
        Running paused = running;
        running = null;
        LockSupport.parkNanos(PAUSE_NANOS);
        running = paused;
      } else {
        return advice;
      }
    }
  }

  @Override
  public void inHarness(IntConsumer bundle) {
    try {
      bundle.accept(openHarnessBundles++);
    } finally {
      openHarnessBundles--;
    }
  }

  @Override
  public Engine engine() {
    return attempt.engine;
  }

  @Override
  public JobSettings settings() {
    return attempt.settings;
  }

  @Override
  public CoarseClock clock() {
    return attempt.clock;
  }

  @Override
  public ThreadMetrics metrics() {
    return metrics;
  }
}
