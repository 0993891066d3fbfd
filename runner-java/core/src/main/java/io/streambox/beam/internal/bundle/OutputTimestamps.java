package io.streambox.beam.internal.bundle;

import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.joda.time.format.PeriodFormat;

/** Beam's rule for the timestamps that a DoFn may give its outputs and timers. */
public final class OutputTimestamps {
  private final Duration allowedSkew;
  private final long allowedSkewMillis;

  @SuppressWarnings("deprecation") // Deprecated, but still the DoFn's only way to say.
  public OutputTimestamps(DoFn<?, ?> doFn) {
    this.allowedSkew = doFn.getAllowedTimestampSkew();
    this.allowedSkewMillis = EventTime.lengthOf(allowedSkew);
  }

  public long check(long input, Instant output) {
    return check("Cannot output with timestamp", input, output);
  }

  /** {@code refusal} is how the exception's message starts. */
  public long check(String refusal, long input, Instant output) {
    long millis = output.getMillis();
    if (millis < Math.max(input - allowedSkewMillis, EventTime.MIN) || millis > EventTime.MAX) {
      throw badTimestamp(refusal, input, output);
    }
    return millis;
  }

  /** Users' tests match on these words, which are the same on every Beam runner. */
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
