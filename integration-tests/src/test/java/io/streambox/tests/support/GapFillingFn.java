package io.streambox.tests.support;

import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.values.CausedByDrain;
import org.apache.beam.sdk.values.KV;
import org.joda.time.Duration;
import org.joda.time.Instant;

/**
 * Outputs a tick for each {@link #PERIOD} of event time from 1970 on, without end. A tick says
 * whether its timer was caused by a drain.
 */
@SuppressWarnings("unused") // Beam finds the spec by reflection.
public final class GapFillingFn extends DoFn<KV<Long, Long>, String> {
  public static final Duration PERIOD = Duration.millis(100);

  @TimerId("tick")
  private final TimerSpec tickSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

  /** Whether the timer stops setting itself once a drain has fired it. */
  private final boolean heedsDrain;

  public GapFillingFn(boolean heedsDrain) {
    this.heedsDrain = heedsDrain;
  }

  @ProcessElement
  public void process(@Timestamp Instant time, @TimerId("tick") Timer tick) {
    if (time.getMillis() == 0) {
      tick.set(time);
    }
  }

  @OnTimer("tick")
  public void fire(OnTimerContext context, @TimerId("tick") Timer tick) {
    context.output(context.fireTimestamp().getMillis() + " " + context.causedByDrain());
    if (!heedsDrain || context.causedByDrain() == CausedByDrain.NORMAL) {
      tick.set(context.fireTimestamp().plus(PERIOD));
    }
  }
}
