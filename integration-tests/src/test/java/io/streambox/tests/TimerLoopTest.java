package io.streambox.tests;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.streambox.tests.support.OnCompiledAndFnApiStages;
import io.streambox.tests.support.Runs;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.metrics.MetricResult;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.OrderedListState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Test;

/**
 * Timers that go on setting themselves once the input has ended.
 *
 * <p>Each test runs on compiled stages, and again over the Fn API.
 */
@SuppressWarnings("unused") // Beam finds the specs by reflection.
public class TimerLoopTest extends OnCompiledAndFnApiStages {
  /** No test could wait for this, so a timer with this delay fires only as the input ends. */
  private static final Duration LONG_DELAY = Duration.standardHours(1);

  /** Queues its elements in state, and outputs one each time that its timer fires. */
  private static final class OnePerFiringFn extends DoFn<KV<String, Long>, KV<String, Long>> {
    @StateId("queue")
    private final StateSpec<OrderedListState<Long>> queueSpec =
        StateSpecs.orderedList(VarLongCoder.of());

    @TimerId("next")
    private final TimerSpec nextSpec = TimerSpecs.timer(TimeDomain.PROCESSING_TIME);

    @ProcessElement
    public void process(
        @Element KV<String, Long> pair,
        @StateId("queue") OrderedListState<Long> queue,
        @TimerId("next") Timer next) {
      queue.add(TimestampedValue.of(pair.getValue(), Instant.ofEpochMilli(pair.getValue())));
      next.offset(LONG_DELAY).setRelative();
    }

    @OnTimer("next")
    public void fire(
        @StateId("queue") OrderedListState<Long> queue,
        @TimerId("next") Timer next,
        OutputReceiver<KV<String, Long>> out) {
      TimestampedValue<Long> first = queue.read().iterator().next();
      out.output(KV.of("k", first.getValue()));
      queue.clearRange(first.getTimestamp(), first.getTimestamp().plus(Duration.millis(1)));
      if (!queue.isEmpty().read()) {
        next.offset(LONG_DELAY).setRelative();
      }
    }
  }

  @Test
  public void backlogsInTwoStepsAreBothWorkedOff() {
    Runs.Run<KV<String, Long>> run =
        run(
            p ->
                p.apply(GenerateSequence.from(0).to(250))
                    .apply(WithKeys.of("k"))
                    .apply("First", ParDo.of(new OnePerFiringFn()))
                    .apply("Second", ParDo.of(new OnePerFiringFn())));
    assertEquals(
        LongStream.range(0, 250).mapToObj(n -> KV.of("k", n)).toList(), run.outputs().values());
    assertEquals(0, Runs.counter(run.result(), "droppedTimers"));
  }

  /**
   * Moves a position from its element's key to its element's value, by one at each firing, and
   * outputs each step as 1 or -1.
   */
  private static final class StepTowardsFn extends DoFn<KV<Long, Long>, Long> {
    @StateId("position")
    private final StateSpec<ValueState<Long>> positionSpec = StateSpecs.value();

    @StateId("goal")
    private final StateSpec<ValueState<Long>> goalSpec = StateSpecs.value();

    @TimerId("next")
    private final TimerSpec nextSpec = TimerSpecs.timer(TimeDomain.PROCESSING_TIME);

    @ProcessElement
    public void process(
        @Element KV<Long, Long> startAndGoal,
        @StateId("position") ValueState<Long> position,
        @StateId("goal") ValueState<Long> goal,
        @TimerId("next") Timer next) {
      position.write(startAndGoal.getKey());
      goal.write(startAndGoal.getValue());
      next.offset(LONG_DELAY).setRelative();
    }

    @OnTimer("next")
    public void fire(
        @StateId("position") ValueState<Long> position,
        @StateId("goal") ValueState<Long> goal,
        @TimerId("next") Timer next,
        OutputReceiver<Long> out) {
      long step = Long.signum(goal.read() - position.read());
      if (step != 0) {
        out.output(step);
        position.write(position.read() + step);
        next.offset(LONG_DELAY).setRelative();
      }
    }
  }

  @Test
  public void oneElementThatStandsForManyIsCountedOutEitherWay() {
    Runs.Run<Long> run =
        run(
            p ->
                p.apply(Create.of(KV.of(0L, 300L), KV.of(400L, 0L)))
                    .apply(ParDo.of(new StepTowardsFn())));
    assertEquals(300, Collections.frequency(run.outputs().values(), 1L));
    assertEquals(400, Collections.frequency(run.outputs().values(), -1L));
  }

  /** A DoFn whose timer polls the clock without changing any state. */
  private static final class ReleaseLaterFn extends DoFn<KV<String, Long>, Long> {
    @StateId("due")
    private final StateSpec<ValueState<Long>> dueSpec = StateSpecs.value();

    @TimerId("poll")
    private final TimerSpec pollSpec = TimerSpecs.timer(TimeDomain.PROCESSING_TIME);

    @ProcessElement
    public void process(@StateId("due") ValueState<Long> due, @TimerId("poll") Timer poll) {
      due.write(System.currentTimeMillis() + 1000);
      poll.offset(Duration.millis(100)).setRelative();
    }

    @OnTimer("poll")
    public void fire(
        @StateId("due") ValueState<Long> due,
        @TimerId("poll") Timer poll,
        OutputReceiver<Long> out) {
      if (System.currentTimeMillis() < due.read()) {
        poll.offset(Duration.millis(100)).setRelative();
      } else {
        out.output(1L);
      }
    }
  }

  @Test
  public void aTimerThatPollsTheClockGetsToItsTime() {
    Runs.Run<Long> run =
        run(p -> p.apply(Create.of(KV.of("k", 1L))).apply(ParDo.of(new ReleaseLaterFn())));
    assertEquals(List.of(1L), run.outputs().values());
  }

  /** Flushes for ever, whether or not it has anything buffered. */
  private static final class HeartbeatFn extends DoFn<KV<String, Long>, Long> {
    @StateId("buffer")
    private final StateSpec<BagState<Long>> bufferSpec = StateSpecs.bag();

    @TimerId("beat")
    private final TimerSpec beatSpec = TimerSpecs.timer(TimeDomain.PROCESSING_TIME);

    @ProcessElement
    public void process(
        @Element KV<String, Long> pair,
        @StateId("buffer") BagState<Long> buffer,
        @TimerId("beat") Timer beat) {
      buffer.add(pair.getValue());
      beat.offset(LONG_DELAY).setRelative();
    }

    @OnTimer("beat")
    public void fire(
        @StateId("buffer") BagState<Long> buffer,
        @TimerId("beat") Timer beat,
        OutputReceiver<Long> out) {
      buffer.read().forEach(out::output);
      buffer.clear();
      beat.offset(LONG_DELAY).setRelative();
    }
  }

  @Test
  public void aHeartbeatIsDroppedAndCountedByStepButNotAsLate() {
    Runs.Run<Long> run =
        run(
            p ->
                p.apply(Create.of(KV.of("a", 1L), KV.of("b", 1L)))
                    .apply("Beat", ParDo.of(new HeartbeatFn())));
    assertEquals(List.of(1L, 1L), run.outputs().values());
    assertEquals(2, Runs.counter(run.result(), "droppedTimers"));
    assertEquals(0, Runs.counter(run.result(), "droppedDueToLateness"));
    for (MetricResult<Long> counter : run.result().metrics().allMetrics().getCounters()) {
      assertTrue(counter.toString(), counter.getKey().stepName().startsWith("Beat"));
    }
  }
}
