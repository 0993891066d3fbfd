package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.source.GeneratedStream;
import java.nio.ByteBuffer;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/**
 * The query of {@link LongWindowGroups} as a stateful DoFn: each record is padded and added to its
 * key's bag of state.
 */
public final class LongWindowBags extends OneStreamWorkload<KV<Long, Long>, Long> {
  public static final int BYTES_PER_RECORD = 160;

  private final LongWindowGroups groups;

  private LongWindowBags(String name, LongWindowGroups groups) {
    super(name, new KeyValueGenerator(groups.keys));
    this.groups = groups;
  }

  public static LongWindowBags ofManyKeys() {
    return new LongWindowBags("bags", LongWindowGroups.ofManyKeys());
  }

  public static LongWindowBags ofOneKey() {
    return new LongWindowBags("hotbag", LongWindowGroups.ofOneKey());
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> records) {
    return records
        .apply(Window.into(LongWindowGroups.WINDOWS))
        .apply("Keep", ParDo.of(new KeepFn()));
  }

  @SuppressWarnings("UnusedVariable") // Beam finds the specs by reflection.
  static final class KeepFn extends DoFn<KV<Long, Long>, KV<Long, Long>> {
    @StateId("bag")
    private final StateSpec<BagState<byte[]>> bagSpec = StateSpecs.bag(ByteArrayCoder.of());

    @TimerId("end")
    private final TimerSpec endSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

    @ProcessElement
    public void process(
        @Element KV<Long, Long> record,
        BoundedWindow window,
        @StateId("bag") BagState<byte[]> bag,
        @TimerId("end") Timer end) {
      bag.add(ByteBuffer.allocate(BYTES_PER_RECORD).putLong(record.getValue()).array());
      end.set(window.maxTimestamp());
    }

    @OnTimer("end")
    public void emit(
        @Key Long key, @StateId("bag") BagState<byte[]> bag, OutputReceiver<KV<Long, Long>> out) {
      long sum = 0;
      for (byte[] value : bag.read()) {
        // The 1 is added to match LongWindowGroups, whose expected output this workload shares.
        sum += ByteBuffer.wrap(value).getLong() + 1;
      }
      out.output(KV.of(key, sum));
    }
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    return groups.reference(stream);
  }
}
