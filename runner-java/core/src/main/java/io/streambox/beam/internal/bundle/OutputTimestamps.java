package io.streambox.beam.internal.bundle;

import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.joda.time.format.PeriodFormat;

/**
 * Checks the timestamps that a DoFn gives its outputs and timers, by Beam's rule for allowed skew.
 */
public final class OutputTimestamps {
  private final Duration allowedSkew;
  private final long allowedSkewMillis;

  @SuppressWarnings("deprecation") // It is still the only way for a DoFn to allow skew.
  public OutputTimestamps(DoFn<?, ?> doFn) {
    this.allowedSkew = doFn.getAllowedTimestampSkew();
    this.allowedSkewMillis = EventTime.lengthOf(allowedSkew);
  }

  public long check(long input, Instant output) {
    return check("Cannot output with timestamp", input, output);
  }

  /**
   * Returns {@code output} in milliseconds, or throws an exception whose message starts with {@code
   * refusal}.
   */
  public long check(String refusal, long input, Instant output) {
    long millis = output.getMillis();
    if (millis < Math.max(input - allowedSkewMillis, EventTime.MIN) || millis > EventTime.MAX) {
      throw badTimestamp(refusal, input, output);
    }
    return millis;
  }

  /** Users' tests match this wording, which is the same on every Beam runner. */
  private IllegalArgumentException badTimestamp(String refusal, long input, Instant output) {
    return new IllegalArgumentException(
        String.format(
            "%s %s. Output timestamps must be no earlier than the timestamp of the current input or"
                + " timer (%s) minus the allowed skew (%s) and no later than %s. Override"
                + " DoFn#getAllowedTimestampSkew() to allow more.",
            refusal,
            output,
            Instant.ofEpochMilli(input),
            allowedSkewMillis >= Integer.MAX_VALUE
                ? allowedSkew
                : PeriodFormat.getDefault().print(allowedSkew.toPeriod()),
            BoundedWindow.TIMESTAMP_MAX_VALUE));
  }
}
