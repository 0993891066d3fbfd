package io.streambox.beam.internal.step;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;

/**
 * When a splittable DoFn is asked to give up work: once for each slice of its running time.
 *
 * @param checkpoints whether a slice ends its bundle, which is what moves the watermark
 * @param duration how long that bundle should last all the same
 */
public record SplitPolicy(long intervalMillis, boolean checkpoints, BundleDuration duration) {
  private static final long MAX_INTERVAL_MILLIS = 100;
  private static final int MAX_RESIDUALS = 64;

  public static SplitPolicy of(boolean bounded, JobSettings settings, BundleDuration duration) {
    long limit = settings.maxBundleMillis();
    return new SplitPolicy(
        Math.min(limit, MAX_INTERVAL_MILLIS), !bounded || limit <= MAX_INTERVAL_MILLIS, duration);
  }

  /**
   * Elements that a task gives up go back in parts: enough to share, and few enough to schedule.
   */
  public static int elementsPerResidual(Task task) {
    return task.inputs().stream().mapToInt(Task.Input::rowCount).sum() / MAX_RESIDUALS + 1;
  }

  /** The first slice starts at the first claim, and is long enough to repay the wait for that. */
  long firstIntervalMillis(long millisToFirstClaim) {
    return intervalMillis + millisToFirstClaim;
  }

  /** How much of what is left the task should still do: 0 to checkpoint, 1 not to split. */
  public double fractionToKeep(Engine.Advice advice, long millisRun) {
    if ((checkpoints && millisRun >= duration.millis()) || advice == Engine.Advice.YIELD) {
      return 0;
    }
    return advice == Engine.Advice.SHARE && !checkpoints ? 0.5 : 1;
  }
}
