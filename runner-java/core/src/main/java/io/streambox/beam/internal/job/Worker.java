package io.streambox.beam.internal.job;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.stage.Stage;
import io.streambox.beam.internal.step.CoarseClock;
import io.streambox.beam.internal.step.StepFailure;
import io.streambox.beam.internal.step.ThreadMetrics;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.beam.sdk.metrics.MetricsEnvironment;

/** One of a job's threads: it asks the engine for tasks and runs them, until the job is over. */
final class Worker implements Stage.Host {
  private final Job job;
  private final ThreadMetrics metrics;
  private final Map<Integer, Stage.Runner> runners = new HashMap<>();
  private final Thread thread;
  private boolean tearingDown;

  Worker(Job job, String name) {
    this.job = job;
    this.metrics = new ThreadMetrics(job.plan.stepNames());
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
      for (Task task = engine().next(); task != null; task = engine().next()) {
        execute(task);
      }
    } catch (Throwable e) {
      job.fail(e);
    } finally {
      tearDown();
      job.workerExited();
    }
  }

  private void execute(Task task) {
    Stage.Runner runner =
        runners.computeIfAbsent(
            task.node(),
            node -> Objects.requireNonNull(job.plan.stages().get(node)).newRunner(this));
    engine().complete(task, runner.run(task));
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
        job.failInCleanUp(e);
      }
    }
  }

  @Override
  public void helpDownstream(Task task) {
    for (Task next = engine().nextDownstream(task);
        next != null;
        next = engine().nextDownstream(task)) {
      execute(next);
    }
  }

  @Override
  public Engine engine() {
    return job.engine;
  }

  @Override
  public JobSettings settings() {
    return job.settings;
  }

  @Override
  public CoarseClock clock() {
    return job.clock;
  }

  @Override
  public ThreadMetrics metrics() {
    return metrics;
  }
}
