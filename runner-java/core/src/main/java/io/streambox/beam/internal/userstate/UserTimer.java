package io.streambox.beam.internal.userstate;

import io.streambox.beam.internal.bundle.EventTime;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A timer as one call of a DoFn sees it. It checks the firing and output timestamps by Beam's
 * rules.
 */
final class UserTimer implements Timer {
  private static final long NO_OUTPUT = EventTime.MAX + 1;

  private final StateAndTimers stateAndTimers;
  private final int family;
  private final String tag;
  private final boolean inEventTime;
  private final long inputTimestamp;
  private long offset;
  private long period;
  private @Nullable Instant outputTimestamp;
  private boolean hasOutput = true;

  /**
   * {@code inputTimestamp} is the timestamp of the element or timer that the DoFn is being called
   * for.
   */
  UserTimer(StateAndTimers stateAndTimers, int family, String tag, long inputTimestamp) {
    this.stateAndTimers = stateAndTimers;
    this.family = family;
    this.tag = tag;
    this.inEventTime = stateAndTimers.domainOf(family) == TimeDomain.EVENT_TIME;
    this.inputTimestamp = inputTimestamp;
  }

  @Override
  public void set(Instant target) {
    set(target.getMillis());
  }

  private void set(long target) {
    long hold = hasOutput ? checkedHold(target) : NO_OUTPUT;
    if (inEventTime && target > stateAndTimers.expiry()) {
      throw pastExpiry("a firing timestamp", target);
    }
    stateAndTimers.setTimer(family, tag, target, hold);
  }

  private long checkedHold(long target) {
    long hold = inEventTime ? target : inputTimestamp;
    if (outputTimestamp != null) {
      hold =
          stateAndTimers.timestamps.check(
              "Cannot output timer with output timestamp", inputTimestamp, outputTimestamp);
    }
    if (hold > stateAndTimers.expiry()) {
      throw pastExpiry("an output timestamp", hold);
    }
    return hold;
  }

  /** Users' tests match this wording, which is the same on every Beam runner. */
  private IllegalArgumentException pastExpiry(String what, long time) {
    return new IllegalArgumentException(
        String.format(
            "Attempted to set %s timer with %s of %s that is after the expiration of window %s",
            inEventTime ? "an event-time" : "a processing-time",
            what,
            Instant.ofEpochMilli(time),
            Instant.ofEpochMilli(stateAndTimers.expiry())));
  }

  @Override
  public void setRelative() {
    long now = stateAndTimers.now(inEventTime);
    long target = Math.addExact(now, offset);
    if (period != 0) {
      long excess = target % period;
      target = excess == 0 ? now : Math.addExact(now, period - excess);
    }
    set(inEventTime ? Math.min(target, stateAndTimers.expiry()) : target);
  }

  @Override
  public void clear() {
    stateAndTimers.clearTimer(family, tag);
  }

  @Override
  public Timer offset(Duration duration) {
    offset = duration.getMillis();
    return this;
  }

  @Override
  public Timer align(Duration duration) {
    period = duration.getMillis();
    return this;
  }

  @Override
  public Timer withOutputTimestamp(Instant timestamp) {
    outputTimestamp = timestamp;
    hasOutput = true;
    return this;
  }

  @Override
  public Timer withNoOutputTimestamp() {
    hasOutput = false;
    return this;
  }

  @Override
  public Instant getCurrentRelativeTime() {
    return Instant.ofEpochMilli(stateAndTimers.now(inEventTime));
  }
}
