package io.streambox.beam.internal.step.pardo;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.step.BundleDuration;

/**
 * Decides when a running splittable DoFn is asked to split its restriction, and how much of it to
 * keep. The decision is made again after each interval.
 *
 * @param intervalMillis the time between two decisions
 * @param checkpoints whether the restriction is checkpointed regularly, by a split that keeps none
 *     of its remaining work. That ends its DoFn bundle, which lets the watermark move
 * @param duration how long a DoFn bundle should last before it is checkpointed
 */
public record SplitPolicy(long intervalMillis, boolean checkpoints, BundleDuration duration) {
  private static final long MAX_INTERVAL_MILLIS = 100;
  private static final int MAX_RESIDUALS = 64;

  /**
   * Returns the policy for a DoFn. Unbounded restrictions are always checkpointed regularly.
   * Bounded ones are too if the user has limited a DoFn bundle's time to one interval or less.
   */
  public static SplitPolicy of(boolean bounded, JobSettings settings, BundleDuration duration) {
    long limit = settings.maxBundleMillis();
    return new SplitPolicy(
        Math.min(limit, MAX_INTERVAL_MILLIS), !bounded || limit <= MAX_INTERVAL_MILLIS, duration);
  }

  /**
   * Returns how many unstarted elements to hand back together. A task's elements should make enough
   * residuals to share among threads, but few enough to schedule cheaply.
   */
  public static int elementsPerResidual(Task task) {
    return task.rowCount() / MAX_RESIDUALS + 1;
  }

  /**
   * Returns the length of the first interval, which starts at the DoFn's first {@code tryClaim}. It
   * is lengthened by the wait for that call, so that a DoFn that is slow to start still gets work
   * done.
   */
  long firstIntervalMillis(long millisToFirstClaim) {
    return intervalMillis + millisToFirstClaim;
  }

  /**
   * Returns the fraction of the remaining work that the task should keep: 0 to checkpoint, a half
   * to share the work with other threads, or 1 not to split. {@code millisRun} is how long the
   * restriction has been running.
   */
  public double fractionToKeep(Engine.Advice advice, long millisRun) {
    if ((checkpoints && millisRun >= duration.millis()) || advice == Engine.Advice.YIELD) {
      return 0;
    }
    return advice == Engine.Advice.SHARE && !checkpoints ? 0.5 : 1;
  }
}
