package io.streambox.beam.internal.step;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;
import java.nio.ByteBuffer;
import org.apache.beam.sdk.transforms.DoFn;
import org.jspecify.annotations.Nullable;

/**
 * What a step may ask of the stage instance that it is part of. Only that instance's thread may use
 * it.
 */
public interface StageContext {
  Engine engine();

  JobSettings settings();

  CoarseClock clock();

  /** Returns the job's policy for how long the DoFn bundles of unbounded sources last. */
  BundleDuration bundleDuration();

  /** The task that the stage is running. */
  Task task();

  /**
   * Emits a bundle of rows to the engine, through the stage's output numbered {@code port}. This
   * thread may run downstream tasks before the call returns.
   */
  void emit(int port, ByteBuffer bundle);

  /**
   * Begins a task of the stage that reads the output numbered {@code port}, for elements from one
   * at {@code timestamp} on. Returns null if they must be emitted as rows for now.
   */
  @Nullable FusedTask fuse(int port, long timestamp);

  /**
   * Registers {@code lifecycle} to be called when DoFn bundles start and finish, and at teardown.
   * Steps are created downstream first, and their DoFn bundles start in that order.
   */
  void register(StepContext step, Lifecycle lifecycle);

  /** Runs the callback once the output of the current task is committed. */
  void afterCommit(StepContext step, DoFn.BundleFinalizer.Callback callback);

  /** Throws if the task has failed or the job has been stopped. */
  void throwIfFailedOrStopped();

  /** Fails the task, even if user code upstream catches the exception. */
  void recordFailure(StepFailure failure);
}
