package io.streambox.beam.internal.job;

import io.streambox.beam.internal.beam.metrics.ThreadMetrics;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.host.TaskLoop;
import io.streambox.beam.internal.profile.CodecMarks;
import io.streambox.beam.internal.profile.MarkedThread;
import io.streambox.beam.internal.stage.CompiledStage;
import io.streambox.beam.internal.status.Activity;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One of the threads that the embedded host lends to the engine. It runs a {@link TaskLoop} until
 * the job is over, and lets the job's supervisor see whether it is computing or waiting.
 */
final class TaskThread {
  /** A thread may be waiting if its CPU time is less than the elapsed time divided by this. */
  private static final int IDLE_DIVISOR = 4;

  /**
   * Where a thread is in user code. {@code progress} changes as the task processes elements, so two
   * samples are equal if the thread has stayed at one element between them.
   */
  record Position(long task, int node, long progress) {}

  private final Attempt attempt;
  private final boolean isTemporary;
  private final TaskLoop loop;
  private final Thread thread;

  /**
   * This callback is allocated in advance, because the heap may be full by the time that the thread
   * exits.
   */
  private final Consumer<Throwable> onTearDownFailure;

  private boolean hasTakenTask;

  /** Guarded by this. */
  private boolean isTearingDown;

  // Only the supervisor's thread uses these.
  private long lastCpuNanos;
  private long lastSampleNanos = System.nanoTime();
  private boolean isWaiting;

  /** Makes a thread without starting it. If {@code isTemporary}, it exits after its first task. */
  TaskThread(Attempt attempt, String name, boolean isTemporary) {
    this.attempt = attempt;
    this.isTemporary = isTemporary;
    // The lambda is Deployment.hasOtherThreads: the attempt's other threads serve the same engine.
    this.loop = new TaskLoop(attempt.context, attempt.checkpoints, () -> true);
    this.onTearDownFailure = attempt::failInCleanUp;
    this.thread =
        attempt.isSampled ? new MarkedThread(this::run, name) : new Thread(this::run, name);
    // User code that ignores a cancellation must not keep the JVM alive.
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  /** Interrupts user code that is blocked, but never a teardown. */
  synchronized void interrupt() {
    if (!isTearingDown) {
      thread.interrupt();
    }
  }

  ThreadMetrics metrics() {
    return loop.metrics();
  }

  private void run() {
    try {
      loop.installMetrics();
      loop.run(this::nextTask);
    } catch (Throwable e) {
      attempt.fail(e);
    } finally {
      exit();
    }
  }

  private @Nullable Task nextTask() {
    if (isTemporary && hasTakenTask) {
      return null;
    }
    hasTakenTask = true;
    Task task = attempt.engine.next();
    if (task == null && attempt.isRunningNormally()) {
      // The job has finished. Bundle finalizers may need their DoFns, so they run before teardown.
      attempt.acknowledger.acknowledgeAll();
    }
    return task;
  }

  private void exit() {
    try {
      synchronized (this) {
        isTearingDown = true;
        // This clears any interrupt, so that it does not cut the DoFns' teardown short.
        Thread.interrupted();
      }
      loop.tearDown(onTearDownFailure);
      if (attempt.isRunningNormally()) {
        loop.metrics().commit();
      }
    } catch (Throwable e) {
      attempt.fail(e);
    } finally {
      attempt.threads.exited(this);
    }
  }

  /** Returns the thread's position, or null unless it is in user code. Any thread may call this. */
  @Nullable Position position() {
    TaskLoop.RunningTask now = loop.runningTask();
    return now == null ? null : new Position(now.id(), now.node(), now.runner().progress());
  }

  /** Finds out whether the thread has been computing or waiting. The supervisor calls this. */
  void sample() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long cpuNanos = threads.getThreadCpuTime(thread.getId());
    long nanos = System.nanoTime();
    boolean wasIdle = IDLE_DIVISOR * (cpuNanos - lastCpuNanos) < nanos - lastSampleNanos;
    lastCpuNanos = cpuNanos;
    lastSampleNanos = nanos;
    // A runnable thread that a busy machine has not scheduled uses no time either, so its state
    // is checked too. A thread that is blocked reading a socket is runnable, but in native code.
    ThreadInfo info = wasIdle ? threads.getThreadInfo(thread.getId()) : null;
    isWaiting =
        info != null && (info.getThreadState() != Thread.State.RUNNABLE || info.isInNative());
  }

  /** Whether the thread was waiting at the last {@link #sample}. */
  boolean isWaiting() {
    return isWaiting;
  }

  /**
   * Returns the compiled step that the thread was waiting in at the last {@link #sample}, or null.
   * A source that waits for records does not count.
   */
  @Nullable String waitingStep() {
    TaskLoop.RunningTask now = loop.runningTask();
    if (!isWaiting || now == null || !(now.stage() instanceof CompiledStage compiled)) {
      return null;
    }
    String step = metrics().stepName();
    return step.equals(compiled.rootName()) ? null : step;
  }

  /**
   * Returns what the thread is doing. Returns null if it is idle, under back pressure or in a
   * native task, or if the attempt is not sampled. Any thread may call this.
   */
  @Nullable Activity activity() {
    int mark = thread instanceof MarkedThread marked ? marked.mark() : MarkedThread.NONE;
    TaskLoop.RunningTask now = loop.runningTask();
    if (mark == MarkedThread.NONE || now == null) {
      return null;
    } else if (mark == MarkedThread.STAGE) {
      return now.stage() instanceof CompiledStage compiled
          ? Activity.step(compiled.rootName())
          : Activity.harness(attempt.nameOf(now.node()));
    }
    return mark >= 0
        ? Activity.step(attempt.plan.stepNames().get(mark))
        : Activity.codec(CodecMarks.nameOf(mark));
  }

  /** If the thread is in a compiled step, adds that step's name under the task's id. */
  void addStepTo(Map<Long, String> steps) {
    TaskLoop.RunningTask now = loop.runningTask();
    if (now != null && now.stage() instanceof CompiledStage) {
      steps.put(now.id(), metrics().stepName());
    }
  }
}
