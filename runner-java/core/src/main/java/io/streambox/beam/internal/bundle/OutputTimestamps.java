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
   * Returns {@code output} in milliseconds, if it is allowed for an element or timer whose
   * timestamp is {@code input}. Otherwise throws an exception whose message starts with {@code
   * messagePrefix}.
   */
  public long check(String messagePrefix, long input, Instant output) {
    long millis = output.getMillis();
    if (millis < Math.max(input - allowedSkewMillis, EventTime.MIN) || millis > EventTime.MAX) {
      throw badTimestamp(messagePrefix, input, output);
    }
    return millis;
  }

  /**
   * Returns the exception for a timestamp that is not allowed. Users' tests match its wording,
   * which is the same on every Beam runner.
   */
  private IllegalArgumentException badTimestamp(String messagePrefix, long input, Instant output) {
    return new IllegalArgumentException(
        String.format(
            "%s %s. Output timestamps must be no earlier than the timestamp of the current input or"
                + " timer (%s) minus the allowed skew (%s) and no later than %s. Override"
                + " DoFn#getAllowedTimestampSkew() to allow more.",
            messagePrefix,
            output,
            Instant.ofEpochMilli(input),
            allowedSkewMillis >= Integer.MAX_VALUE
                ? allowedSkew
                : PeriodFormat.getDefault().print(allowedSkew.toPeriod()),
            BoundedWindow.TIMESTAMP_MAX_VALUE));
  }
}
