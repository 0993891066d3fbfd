package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.WrongOutputException;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.state.MapState;
import org.apache.beam.sdk.state.OrderedListState;
import org.apache.beam.sdk.state.SetState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Instant;

/**
 * DoFns that keep every record of a {@link SpillCase} in one state variable. Each record starts
 * with its own number, and the DoFns output the sum of those numbers when the window expires.
 */
@SuppressWarnings("UnusedVariable") // Beam finds the specs by reflection.
final class LargeStateFns {
  private LargeStateFns() {}

  static final class MapFn extends DoFn<KV<Integer, byte[]>, Long> {
    @StateId("all")
    private final StateSpec<MapState<Long, byte[]>> spec = StateSpecs.map();

    @ProcessElement
    public void process(
        @Element KV<Integer, byte[]> record, @StateId("all") MapState<Long, byte[]> all) {
      long number = SpillCase.numberOf(record.getValue());
      all.put(number, record.getValue());
      // An old entry is read too, so that the job has to look up state that has spilled.
      byte[] earlier = all.get(number / 2).read();
      if (earlier != null && SpillCase.numberOf(earlier) != number / 2) {
        throw new WrongOutputException("the map has another value for " + number / 2);
      }
    }

    @OnWindowExpiration
    public void emit(@StateId("all") MapState<Long, byte[]> all, OutputReceiver<Long> out) {
      out.output(SpillCase.sumOf(all.values().read()));
    }
  }

  static final class SetFn extends DoFn<KV<Integer, byte[]>, Long> {
    @StateId("all")
    private final StateSpec<SetState<byte[]>> spec = StateSpecs.set();

    @ProcessElement
    public void process(@Element KV<Integer, byte[]> record, @StateId("all") SetState<byte[]> all) {
      if (!all.contains(record.getValue()).read()) {
        all.add(record.getValue());
      }
    }

    @OnWindowExpiration
    public void emit(@StateId("all") SetState<byte[]> all, OutputReceiver<Long> out) {
      out.output(SpillCase.sumOf(all.read()));
    }
  }

  static final class ListFn extends DoFn<KV<Integer, byte[]>, Long> {
    @StateId("all")
    private final StateSpec<OrderedListState<byte[]>> spec =
        StateSpecs.orderedList(ByteArrayCoder.of());

    @ProcessElement
    public void process(
        @Element KV<Integer, byte[]> record,
        @Timestamp Instant time,
        @StateId("all") OrderedListState<byte[]> all) {
      all.add(TimestampedValue.of(record.getValue(), time));
    }

    @OnWindowExpiration
    public void emit(@StateId("all") OrderedListState<byte[]> all, OutputReceiver<Long> out) {
      long sum = 0;
      for (TimestampedValue<byte[]> record : all.read()) {
        sum += SpillCase.numberOf(record.getValue());
      }
      out.output(sum);
    }
  }
}
