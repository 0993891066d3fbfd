package io.streambox.tests;

import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.OnCompiledAndFnApiStages;
import io.streambox.tests.support.Runs;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.ToLongFunction;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.metrics.Metrics;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.MultimapState;
import org.apache.beam.sdk.state.OrderedListState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Impulse;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Redistribute;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Test;

/**
 * State at sizes and under concurrency that Beam's own tests do not reach.
 *
 * <p>Each test runs on compiled stages, and again over the Fn API. {@code assertPlanHasStep} looks
 * in EXPLAIN for a step, by where it runs, a part of its name and a part of its description.
 */
public class StateTest extends OnCompiledAndFnApiStages {
  /**
   * Stores each number in three kinds of state. At expiry it outputs the sum of the bag, the sum of
   * the multimap, and how many entries of the ordered list are less than the one before. The
   * timestamps are negated, so that should be all of them.
   */
  @SuppressWarnings("unused") // Beam finds the specs by reflection.
  private static final class HoardFn extends DoFn<KV<String, Long>, List<Long>> {
    @StateId("bag")
    private final StateSpec<BagState<Long>> bagSpec = StateSpecs.bag();

    @StateId("multimap")
    private final StateSpec<MultimapState<Long, Long>> multimapSpec =
        StateSpecs.multimap(VarLongCoder.of(), VarLongCoder.of());

    @StateId("list")
    private final StateSpec<OrderedListState<Long>> listSpec =
        StateSpecs.orderedList(VarLongCoder.of());

    @ProcessElement
    public void process(
        @Element KV<String, Long> pair,
        @StateId("bag") BagState<Long> bag,
        @StateId("multimap") MultimapState<Long, Long> multimap,
        @StateId("list") OrderedListState<Long> list) {
      long number = pair.getValue();
      bag.add(number);
      multimap.put(number % 3, number);
      list.add(TimestampedValue.of(number, Instant.ofEpochMilli(-number)));
    }

    @OnWindowExpiration
    public void report(
        @StateId("bag") BagState<Long> bag,
        @StateId("multimap") MultimapState<Long, Long> multimap,
        @StateId("list") OrderedListState<Long> list,
        OutputReceiver<List<Long>> out) {
      Iterable<Long> bagBeforeClear = bag.read();
      bag.clear();
      long descents = 0;
      long last = Long.MAX_VALUE;
      for (TimestampedValue<Long> next : list.read()) {
        descents += next.getValue() < last ? 1 : 0;
        last = next.getValue();
      }
      out.output(
          List.of(
              sum(bagBeforeClear, n -> n),
              sum(multimap.entries().read(), Map.Entry::getValue),
              descents));
    }

    private static <T> long sum(Iterable<T> values, ToLongFunction<T> number) {
      return StreamSupport.stream(values.spliterator(), false).mapToLong(number).sum();
    }
  }

  @Test
  public void stateOfManyPagesIsReadWhole() {
    long count = 450_000;
    long sum = count * (count - 1) / 2;
    Runs.Run<List<Long>> run =
        run(
            p ->
                p.apply(GenerateSequence.from(0).to(count))
                    .apply(WithKeys.of("k"))
                    .apply("Hoard", ParDo.of(new HoardFn())));
    assertEquals(List.of(List.of(sum, sum, count)), run.outputs().values());
    run.assertPlanHasStep("native", "Hoard", "keeps state and timers");
  }

  @SuppressWarnings("unused")
  private static final class PeekFn extends DoFn<KV<String, Long>, Long> {
    @StateId("queue")
    private final StateSpec<OrderedListState<byte[]>> queueSpec =
        StateSpecs.orderedList(ByteArrayCoder.of());

    @ProcessElement
    public void process(
        @Element KV<String, Long> pair,
        @StateId("queue") OrderedListState<byte[]> queue,
        OutputReceiver<Long> out) {
      queue.add(TimestampedValue.of(new byte[1000], Instant.ofEpochMilli(pair.getValue())));
      out.output((long) queue.read().iterator().next().getValue().length);
    }
  }

  /** The state grows to 1 MB and is read 1,000 times, so copies of it would exceed the budget. */
  @Test
  public void readingStateForEachElementKeepsNoCopies() {
    Runs.Run<Long> run =
        run(
            p ->
                p.apply(GenerateSequence.from(0).to(1000))
                    .apply(WithKeys.of("k"))
                    .apply(ParDo.of(new PeekFn())),
            "--streamboxMemory=16m",
            "--parallelism=1");
    assertEquals(Collections.nCopies(1000, 1000L), run.outputs().values());
  }

  private static final class FloodFn extends DoFn<byte[], KV<String, byte[]>> {
    @ProcessElement
    public void process(OutputReceiver<KV<String, byte[]>> out) {
      for (int i = 0; i < 10_000; i++) {
        out.output(KV.of("hot", new byte[10_000]));
      }
    }
  }

  @SuppressWarnings("unused")
  private static final class SlowFn extends DoFn<KV<String, byte[]>, Long> {
    @StateId("unused")
    private final StateSpec<ValueState<Long>> unusedSpec = StateSpecs.value();

    @ProcessElement
    public void process() {
      Metrics.counter("test", "seen").inc();
      LockSupport.parkNanos(100_000);
    }
  }

  /** The producer outputs 100 MB, so without backpressure it would exceed the budget. */
  @Test
  public void aSlowKeyHoldsItsProducerBack() {
    Runs.Run<Long> run =
        run(
            p ->
                p.apply(Impulse.create())
                    .apply(ParDo.of(new FloodFn()))
                    .apply(ParDo.of(new SlowFn())),
            "--streamboxMemory=32m",
            "--parallelism=3");
    assertEquals(10_000, Runs.counter(run.result(), "seen"));
  }

  @SuppressWarnings("unused")
  private static final class ReportDisorderFn extends DoFn<KV<Long, Long>, Long> {
    @StateId("last")
    private final StateSpec<ValueState<Long>> lastSpec = StateSpecs.value();

    @ProcessElement
    public void process(
        @Element KV<Long, Long> pair,
        @StateId("last") ValueState<Long> last,
        OutputReceiver<Long> out) {
      Metrics.counter("test", "checked").inc();
      if (last.read() != null && last.read() > pair.getValue()) {
        out.output(pair.getValue());
      }
      last.write(pair.getValue());
    }
  }

  private static final class CountUpFn extends DoFn<Long, KV<Long, Long>> {
    @ProcessElement
    public void process(@Element Long limit, OutputReceiver<KV<Long, Long>> out) {
      for (long number = 0; number < limit; number++) {
        out.output(KV.of(number % 37, number));
      }
    }
  }

  @Test
  public void eachKeyKeepsItsOrderThroughAShuffle() {
    Runs.Run<Long> run =
        run(
            p ->
                p.apply(Create.of(500_000L))
                    .apply(ParDo.of(new CountUpFn()))
                    .apply(Redistribute.byKey())
                    .apply(ParDo.of(new ReportDisorderFn())),
            "--parallelism=8");
    assertEquals(List.of(), run.outputs().values());
    assertEquals(500_000, Runs.counter(run.result(), "checked"));
  }

  @SuppressWarnings("unused")
  private static final class LitterFn extends DoFn<KV<Long, Long>, Long> {
    @StateId("litter")
    private final StateSpec<ValueState<byte[]>> litterSpec = StateSpecs.value();

    @ProcessElement
    public void process(@StateId("litter") ValueState<byte[]> litter) {
      litter.write(new byte[100_000]);
      Metrics.counter("test", "written").inc();
    }
  }

  /** The job writes 40 MB of state in all, which is five times its budget. */
  @Test
  public void stateThatIsNeverClearedGoesWithItsWindow() {
    TestStream.Builder<KV<Long, Long>> input =
        TestStream.create(KvCoder.of(VarLongCoder.of(), VarLongCoder.of()));
    for (long time = 0; time < 400; time++) {
      Instant now = Instant.ofEpochMilli(time);
      input =
          input.advanceWatermarkTo(now).addElements(TimestampedValue.of(KV.of(time, time), now));
    }
    TestStream<KV<Long, Long>> stream = input.advanceWatermarkToInfinity();
    Runs.Run<Long> run =
        run(
            p ->
                p.apply(stream)
                    .apply(Window.into(FixedWindows.of(Duration.millis(5))))
                    .apply(ParDo.of(new LitterFn())),
            "--streamboxMemory=8m",
            "--parallelism=2");
    assertEquals(400, Runs.counter(run.result(), "written"));
  }

  /** The window's last timestamp is 9 and its allowed lateness is 5, so it expires after 14. */
  @Test
  public void recordsForExpiredStateAreDroppedAndCounted() {
    TestStream<KV<Long, Long>> stream =
        TestStream.create(KvCoder.of(VarLongCoder.of(), VarLongCoder.of()))
            .advanceWatermarkTo(Instant.ofEpochMilli(14))
            .addElements(TimestampedValue.of(KV.of(1L, 1L), Instant.EPOCH))
            .advanceWatermarkTo(Instant.ofEpochMilli(15))
            .addElements(TimestampedValue.of(KV.of(1L, 2L), Instant.EPOCH))
            .advanceWatermarkToInfinity();
    Window<KV<Long, Long>> windows =
        Window.<KV<Long, Long>>into(FixedWindows.of(Duration.millis(10)))
            .withAllowedLateness(Duration.millis(5))
            .discardingFiredPanes();
    PipelineResult job =
        run(p -> p.apply(stream).apply(windows).apply(ParDo.of(new ReportDisorderFn()))).result();
    assertEquals(1, Runs.counter(job, "checked"));
    assertEquals(1, Runs.counter(job, "droppedDueToLateness"));
  }
}
