package io.streambox.beam.internal.stage;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.step.CoarseClock;
import io.streambox.beam.internal.step.ThreadMetrics;
import java.io.IOException;

/** The user code of one node of the plan. Thread-safe. */
public interface Stage {
  /** One thread's instance. Its methods throw {@link StepFailure} for what user code threw. */
  interface Runner {
    /** Emits all of the task's output. The caller completes it. */
    Outcome run(Task task);

    void teardown();
  }

  /** What a thread brings to every stage that it runs. */
  interface Host {
    Engine engine();

    JobSettings settings();

    CoarseClock clock();

    ThreadMetrics metrics();

    /** Runs the work that {@code task} has piled up downstream, before it goes on. */
    void helpDownstream(Task task);
  }

  Runner newRunner(Host host);

  /** Releases what the runners shared, once they have all been torn down. */
  void close() throws IOException;
}
