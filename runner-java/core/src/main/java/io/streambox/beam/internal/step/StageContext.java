package io.streambox.beam.internal.step;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;
import java.nio.ByteBuffer;
import org.apache.beam.sdk.transforms.DoFn;

/**
 * What a step may ask of the stage instance that it is part of. Only that instance's thread may use
 * it.
 */
public interface StageContext {
  Engine engine();

  JobSettings settings();

  CoarseClock clock();

  BundleDuration bundleDuration();

  /** The task that the stage is running. */
  Task task();

  /** Emits a bundle to the engine. This thread may run downstream tasks before the call returns. */
  void emit(int port, ByteBuffer bundle);

  /**
   * Has the step told when bundles start and finish. Steps are created downstream first, and their
   * bundles start in that order.
   */
  void register(StepContext step, Lifecycle lifecycle);

  /** Runs the callback once the output of the current task is committed. */
  void afterCommit(StepContext step, DoFn.BundleFinalizer.Callback callback);

  /** Throws if the task has failed or the job has been stopped. */
  void throwIfFailedOrStopped();

  /** Fails the task, even if user code upstream catches the exception. */
  void recordFailure(StepFailure failure);
}
