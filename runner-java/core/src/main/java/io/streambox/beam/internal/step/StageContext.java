package io.streambox.beam.internal.step;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;
import java.nio.ByteBuffer;
import org.apache.beam.sdk.transforms.DoFn;

/** What a step may ask of the stage instance that it is part of. For that instance's thread. */
public interface StageContext {
  Engine engine();

  JobSettings settings();

  CoarseClock clock();

  BundleDuration bundleDuration();

  /** The task that the stage is running. */
  Task task();

  /** Sends a bundle on. Downstream work may be done before this returns. */
  void emit(int port, ByteBuffer bundle);

  /** Steps are made downstream first, which is the order in which their bundles start. */
  void register(StepContext step, Lifecycle lifecycle);

  /** Runs the callback once the task's output is safe. */
  void afterCommit(StepContext step, DoFn.BundleFinalizer.Callback callback);

  /** Throws if the task has failed or the job has been stopped. */
  void throwIfFailedOrStopped();

  /** Fails the task, even if user code upstream catches the exception. */
  void recordFailure(StepFailure failure);
}
