package io.streambox.beam.internal.status;

import com.google.common.util.concurrent.Uninterruptibles;
import io.streambox.beam.internal.lower.JobPlan;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.step.source.ReadMeter;
import io.streambox.beam.internal.threads.Daemons;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Estimates when one attempt will have read its bounded input. Thread-safe. */
public final class InputProgress {
  private static final long MAX_WAIT_MILLIS = 100;

  private volatile JobStatus.@Nullable Progress latest;

  private final Consumer<Error> onError;

  // Guarded by this.
  private @Nullable Thread poller;
  private double firstFraction = Double.NaN;
  private long firstNanos;

  /**
   * Makes an estimator. {@code onError} is given any Error that a source's reader throws when it is
   * asked for its progress.
   */
  public InputProgress(Consumer<Error> onError) {
    this.onError = onError;
  }

  /**
   * Returns the progress, or null unless all the plan's input is of a known size. A reader is user
   * code and may block, so another thread queries the readers. If that thread is slow, this returns
   * the previous result.
   */
  public JobStatus.@Nullable Progress of(JobPlan plan) {
    Thread started = startPolling(plan);
    if (started != null) {
      Uninterruptibles.joinUninterruptibly(started, MAX_WAIT_MILLIS, TimeUnit.MILLISECONDS);
    }
    return latest;
  }

  private synchronized @Nullable Thread startPolling(JobPlan plan) {
    if (poller != null && poller.isAlive()) {
      return null;
    }
    poller = Daemons.start("streambox-progress", () -> latest = poll(plan), onError);
    return poller;
  }

  private JobStatus.@Nullable Progress poll(JobPlan plan) {
    double bytes = 0;
    double bytesRead = 0;
    for (int id = 0; id < plan.enginePlan().getNodesCount(); id++) {
      Node node = plan.enginePlan().getNodes(id);
      if (node.hasNativeSource()
          || node.getStage().getSplittable()
          || (node.hasSource() && !node.getSource().getBounded())) {
        return null;
      }
      ReadMeter meter = node.hasSource() ? plan.sourceAt(id).meter() : null;
      if (meter != null) {
        bytes += meter.estimatedBytes();
        bytesRead += meter.estimatedBytes() * meter.fraction();
      }
    }
    return bytes > 0 ? at(bytesRead / bytes, System.nanoTime()) : null;
  }

  /**
   * Estimates the time left. The rate is measured from the first sample that shows progress, which
   * leaves out the time spent starting and restoring. {@code fraction} is the share of the input
   * that had been read at the time {@code nanos}.
   */
  synchronized JobStatus.Progress at(double fraction, long nanos) {
    if (Double.isNaN(firstFraction) && fraction > 0) {
      firstFraction = fraction;
      firstNanos = nanos;
    }
    double perSecond = (fraction - firstFraction) / ((nanos - firstNanos) / 1e9);
    return new JobStatus.Progress(
        fraction, perSecond > 0 && fraction < 1 ? Math.round((1 - fraction) / perSecond) : null);
  }
}
