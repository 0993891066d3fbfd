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
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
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

  /** A thread that has had less than this part of a processor may be waiting. */
  private static final int IDLE_DIVISOR = 4;

  private record Running(long task, int node, Stage stage, Stage.Runner runner) {}

  private final Attempt attempt;
  private final boolean isTemporary;
  private final ThreadMetrics metrics;
  private final Map<Stage, Stage.Runner> runners = new HashMap<>();
  private final Set<Integer> nodesWithReaders;
  private final Thread thread;
  private boolean tearingDown;
  private int openHarnessBundles;
  private volatile @Nullable Running running;

  // Of the thread that looks at it.
  private long lastCpuNanos;
  private long lastLookNanos = System.nanoTime();
  private boolean isWaiting;

  /** One that is temporary exits after its first task. */
  Worker(Attempt attempt, String name, boolean isTemporary) {
    this.isTemporary = isTemporary;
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
    try {
      for (Task task; (task = engine().next()) != null; ) {
        execute(task);
        metrics.commit();
        if (isTemporary) {
          return;
        }
      }
      if (attempt.isSucceeding()) {
        attempt.snapshots.acknowledgeTheRest();
      }
    } catch (Throwable e) {
      attempt.fail(e);
    } finally {
      exit();
    }
  }

  private void exit() {
    try {
      tearDown();
    } catch (Throwable e) {
      attempt.fail(e);
    } finally {
      // It may be these DoFns that have filled the heap.
      running = null;
      runners.clear();
      attempt.workers.exited(this);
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
    running = new Running(task.id(), task.node(), stage, runner);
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

  /** What another thread sees of it. Two are equal if it has been at one element all that time. */
  record Position(long task, int node, long progress) {}

  /** Null unless it is in user code. For any thread. */
  @Nullable Position position() {
    Running now = running;
    return now == null ? null : new Position(now.task(), now.node(), now.runner().progress());
  }

  /** Finds out whether it is computing or waiting. For one other thread, as the next two are. */
  void look() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long cpuNanos = threads.getThreadCpuTime(thread.getId());
    long nanos = System.nanoTime();
    boolean wasIdle = IDLE_DIVISOR * (cpuNanos - lastCpuNanos) < nanos - lastLookNanos;
    lastCpuNanos = cpuNanos;
    lastLookNanos = nanos;
    // One that a busy machine is not running has used no time either. A socket's read is native.
    ThreadInfo seen = wasIdle ? threads.getThreadInfo(thread.getId()) : null;
    isWaiting =
        seen != null && (seen.getThreadState() != Thread.State.RUNNABLE || seen.isInNative());
  }

  boolean isWaiting() {
    return isWaiting;
  }

  /**
   * The compiled step that it waits in, or null. A source that waits for records does not count.
   */
  @Nullable String waitingStep() {
    Running now = running;
    if (!isWaiting || now == null || !(now.stage() instanceof CompiledStage compiled)) {
      return null;
    }
    String step = metrics.stepName();
    return step.equals(compiled.rootName()) ? null : step;
  }

  /** Adds the step that it is in by its task's id, if that is known. For any thread. */
  void addStepTo(Map<Long, String> steps) {
    Running now = running;
    if (now != null && now.stage() instanceof CompiledStage) {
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
