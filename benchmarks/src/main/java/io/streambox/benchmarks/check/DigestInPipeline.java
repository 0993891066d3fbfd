package io.streambox.benchmarks.check;

import java.util.Objects;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.GlobalWindow;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PDone;
import org.joda.time.Duration;
import org.joda.time.Instant;

/**
 * Adds up a {@link Digest} (the count and checksum of the results) in the pipeline's own state, so
 * that a result that is made again after a failure counts once. The digest is written to a {@link
 * SharedFolder} when the stream ends.
 */
@SuppressWarnings("UnusedVariable") // Beam finds the specs by reflection.
public final class DigestInPipeline<K> extends PTransform<PCollection<KV<K, Long>>, PDone> {
  /** A timestamp that only the watermark at the end of the stream passes. */
  private static final Instant END_OF_STREAM =
      GlobalWindow.INSTANCE.maxTimestamp().minus(Duration.standardDays(1));

  private final SharedFolder folder;

  public DigestInPipeline(SharedFolder folder) {
    this.folder = folder;
  }

  @Override
  public PDone expand(PCollection<KV<K, Long>> results) {
    results
        .apply("Hash", ParDo.of(new HashFn<K>()))
        .apply(Window.into(new GlobalWindows()))
        .apply("Fold", ParDo.of(new FoldFn()))
        .apply("Total", ParDo.of(new TotalFn(folder)));
    return PDone.in(results.getPipeline());
  }

  static final class HashFn<K> extends DoFn<KV<K, Long>, Long> {
    @ProcessElement
    public void process(
        @Element KV<K, Long> result, IntervalWindow window, OutputReceiver<Long> out) {
      Digest.Builder one = new Digest.Builder();
      one.add(
          window.start().getMillis(), window.end().getMillis(), result.getKey(), result.getValue());
      out.output(one.build().checksum());
    }
  }

  /** Outputs one count and checksum for each bundle, so that few records go to the single key. */
  static final class FoldFn extends DoFn<Long, KV<Integer, KV<Long, Long>>> {
    private long results;
    private long checksum;

    @ProcessElement
    public void process(@Element Long hash) {
      results++;
      checksum += hash;
    }

    @FinishBundle
    public void finishBundle(FinishBundleContext context) {
      if (results > 0) {
        context.output(KV.of(0, KV.of(results, checksum)), END_OF_STREAM, GlobalWindow.INSTANCE);
      }
      results = checksum = 0;
    }
  }

  /** Adds up the pairs of (count, checksum), and writes the total when the stream ends. */
  static final class TotalFn extends DoFn<KV<Integer, KV<Long, Long>>, Void> {
    @StateId("total")
    private final StateSpec<ValueState<KV<Long, Long>>> totalSpec =
        StateSpecs.value(KvCoder.of(VarLongCoder.of(), VarLongCoder.of()));

    @TimerId("end")
    private final TimerSpec endSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

    private final SharedFolder folder;

    TotalFn(SharedFolder folder) {
      this.folder = folder;
    }

    @ProcessElement
    public void process(
        @Element KV<Integer, KV<Long, Long>> subtotal,
        @StateId("total") ValueState<KV<Long, Long>> total,
        @TimerId("end") Timer end) {
      KV<Long, Long> sum = Objects.requireNonNullElse(total.read(), KV.of(0L, 0L));
      total.write(
          KV.of(
              sum.getKey() + subtotal.getValue().getKey(),
              sum.getValue() + subtotal.getValue().getValue()));
      end.set(END_OF_STREAM);
    }

    @OnTimer("end")
    public void write(@StateId("total") ValueState<KV<Long, Long>> total) {
      KV<Long, Long> sum = Objects.requireNonNull(total.read());
      folder.onEnd(new Digest(sum.getKey(), sum.getValue()));
    }
  }
}
