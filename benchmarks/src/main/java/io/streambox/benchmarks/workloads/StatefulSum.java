package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.source.GeneratedStream;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/**
 * The query of {@link SumPerKey} as a stateful DoFn: each record reads and writes state, and sets a
 * timer.
 */
public final class StatefulSum extends OneStreamWorkload<KV<Long, Long>, Long> {
  public StatefulSum() {
    super("stateful", new KeyValueGenerator(SumPerKey.KEYS));
  }

  @Override
  PCollection<KV<Long, Long>> query(PCollection<KV<Long, Long>> records) {
    return records.apply(Window.into(ONE_SECOND)).apply("Sum", ParDo.of(new SumFn()));
  }

  @SuppressWarnings("UnusedVariable") // Beam finds the specs by reflection.
  static final class SumFn extends DoFn<KV<Long, Long>, KV<Long, Long>> {
    @StateId("sum")
    private final StateSpec<ValueState<Long>> sumSpec = StateSpecs.value(VarLongCoder.of());

    @TimerId("end")
    private final TimerSpec endSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

    @ProcessElement
    public void process(
        @Element KV<Long, Long> record,
        BoundedWindow window,
        @StateId("sum") ValueState<Long> sum,
        @TimerId("end") Timer end) {
      Long soFar = sum.read();
      sum.write(soFar == null ? record.getValue() : soFar + record.getValue());
      end.set(window.maxTimestamp());
    }

    @OnTimer("end")
    public void emit(
        @Key Long key, @StateId("sum") ValueState<Long> sum, OutputReceiver<KV<Long, Long>> out) {
      out.output(KV.of(key, sum.read()));
    }
  }

  @Override
  Digest reference(GeneratedStream<KV<Long, Long>> stream) {
    return new SumPerKey().reference(stream);
  }
}
