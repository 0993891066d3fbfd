package io.streambox.tests.differential;

import java.util.Collections;
import java.util.List;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.CombiningState;
import org.apache.beam.sdk.state.MapState;
import org.apache.beam.sdk.state.OrderedListState;
import org.apache.beam.sdk.state.SetState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerMap;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Duration;
import org.joda.time.Instant;

/** Uses each kind of state and timer as its input dictates, and outputs all that it can see. */
@SuppressWarnings("unused") // Beam finds the specs by reflection.
final class EveryStateFn extends DoFn<KV<byte[], Long>, KV<byte[], String>> {
  private final Duration delay;

  @StateId("last")
  private final StateSpec<ValueState<Long>> lastSpec = StateSpecs.value();

  @StateId("bag")
  private final StateSpec<BagState<Long>> bagSpec = StateSpecs.bag();

  @StateId("sum")
  private final StateSpec<CombiningState<Long, long[], Long>> sumSpec =
      StateSpecs.combining(Sum.ofLongs());

  @StateId("map")
  private final StateSpec<MapState<Long, Long>> mapSpec = StateSpecs.map();

  @StateId("set")
  private final StateSpec<SetState<Long>> setSpec = StateSpecs.set();

  @StateId("list")
  private final StateSpec<OrderedListState<Long>> listSpec =
      StateSpecs.orderedList(VarLongCoder.of());

  @TimerId("event")
  private final TimerSpec eventSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

  @TimerId("clock")
  private final TimerSpec clockSpec = TimerSpecs.timer(TimeDomain.PROCESSING_TIME);

  @TimerFamily("family")
  private final TimerSpec familySpec = TimerSpecs.timerMap(TimeDomain.EVENT_TIME);

  EveryStateFn(Duration delay) {
    this.delay = delay;
  }

  @ProcessElement
  public void process(
      @Element KV<byte[], Long> pair,
      @Timestamp Instant time,
      BoundedWindow window,
      @StateId("last") ValueState<Long> last,
      @StateId("bag") BagState<Long> bag,
      @StateId("sum") CombiningState<Long, long[], Long> sum,
      @StateId("map") MapState<Long, Long> map,
      @StateId("set") SetState<Long> set,
      @StateId("list") OrderedListState<Long> list,
      @TimerId("event") Timer event,
      @TimerId("clock") Timer clock,
      @TimerFamily("family") TimerMap family,
      OutputReceiver<KV<byte[], String>> out) {
    long value = pair.getValue();
    out.output(
        KV.of(
            pair.getKey(),
            value
                + " after "
                + last.read()
                + RandomQuery.sorted(map.values().read())
                + RandomQuery.sorted(set.read())
                + RandomQuery.sorted(list.readRange(time.minus(Duration.millis(20)), time))));
    last.write(value);
    bag.add(value);
    sum.add(value);
    map.put(value % 3, value);
    set.add(value % 4);
    list.add(TimestampedValue.of(value, time));
    Instant soon =
        Collections.min(
            List.of(time.plus(Duration.millis(Math.abs(value))), window.maxTimestamp()));
    switch (Math.floorMod(value, 7)) {
      case 0, 1 -> event.set(soon);
      case 2 -> event.clear();
      case 3 -> clock.offset(delay).setRelative();
      case 4 -> family.set("tag" + value % 2, soon);
      case 5 -> list.clearRange(time.minus(Duration.millis(10)), time);
      default -> {
        map.remove(0L);
        set.remove(1L);
      }
    }
  }

  // Each timer changes only state that the others do not read, since two may be due together.

  @OnTimer("event")
  public void onEvent(
      @Key byte[] key, @StateId("bag") BagState<Long> bag, OutputReceiver<KV<byte[], String>> out) {
    out.output(KV.of(key, "event " + RandomQuery.sorted(bag.read())));
    bag.clear();
  }

  @OnTimer("clock")
  public void onClock(
      @Key byte[] key,
      @StateId("last") ValueState<Long> last,
      OutputReceiver<KV<byte[], String>> out) {
    out.output(KV.of(key, "clock " + last.read()));
    last.clear();
  }

  @OnTimerFamily("family")
  public void onFamily(
      @Key byte[] key,
      @TimerId String tag,
      @StateId("sum") CombiningState<Long, long[], Long> sum,
      OutputReceiver<KV<byte[], String>> out) {
    out.output(KV.of(key, tag + " " + sum.read()));
  }

  @OnWindowExpiration
  public void onExpiry(
      @Key byte[] key, @StateId("set") SetState<Long> set, OutputReceiver<KV<byte[], String>> out) {
    out.output(KV.of(key, "expired " + RandomQuery.sorted(set.read())));
  }
}
