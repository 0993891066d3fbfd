package io.streambox.tests;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.Impulse;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TypeDescriptor;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Duration;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** Groupings, state and side inputs of ten times the memory budget. */
public class SpillTest {
  private static final int BUDGET_MIB = 16;
  private static final int VALUE_BYTES = 160;
  private static final long RECORDS = ((10L * BUDGET_MIB) << 20) / VALUE_BYTES;

  @Rule public final Timeout timeout = Timeout.seconds(300);
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  /** Reads each group twice. */
  private static final class SumFn extends DoFn<KV<Long, Iterable<byte[]>>, KV<Long, Long>> {
    @ProcessElement
    public void process(
        @Element KV<Long, Iterable<byte[]>> group, OutputReceiver<KV<Long, Long>> out) {
      long sum = sum(group.getValue());
      assertEquals(sum, sum(group.getValue()));
      out.output(KV.of(group.getKey(), sum));
    }

    private static long sum(Iterable<byte[]> values) {
      long sum = 0;
      for (byte[] value : values) {
        sum += ByteBuffer.wrap(value).getLong();
      }
      return sum;
    }
  }

  private void assertGroupSums(long keys) {
    assertGroupSums(keys, /* threads= */ 2, pipeline -> ParDo.of(new SumFn()));
  }

  private void assertGroupSums(
      long keys,
      int threads,
      Function<Pipeline, ParDo.SingleOutput<KV<Long, Iterable<byte[]>>, KV<Long, Long>>> sumStep) {
    assertSums(
        keys,
        records -> records.apply(GroupByKey.create()).apply(sumStep.apply(records.getPipeline())),
        "--parallelism=" + threads);
  }

  /**
   * Checks that {@code summing} gives the sum of the numbers of each key, and that the job leaves
   * no spill file. Each value starts with its number, and is padded to {@code VALUE_BYTES}.
   */
  private void assertSums(
      long keys,
      Function<PCollection<KV<Long, byte[]>>, PCollection<KV<Long, Long>>> summing,
      String flag) {
    Runs.Run<KV<Long, Long>> run =
        Runs.onStreamBox(
            pipeline ->
                summing.apply(
                    pipeline
                        .apply(GenerateSequence.from(0).to(RECORDS))
                        .apply(
                            MapElements.into(
                                    TypeDescriptors.kvs(
                                        TypeDescriptors.longs(), TypeDescriptor.of(byte[].class)))
                                .via(
                                    number ->
                                        KV.of(
                                            number % keys,
                                            ByteBuffer.allocate(VALUE_BYTES)
                                                .putLong(number)
                                                .array())))),
            "--streamboxMemory=" + BUDGET_MIB + "m",
            flag,
            "--streamboxSpillDir=" + folder.getRoot());

    Map<Long, Long> expected = new HashMap<>();
    LongStream.range(0, RECORDS)
        .forEach(number -> expected.merge(number % keys, number, Long::sum));
    assertEquals(
        expected,
        run.outputs().values().stream().collect(Collectors.toMap(KV::getKey, KV::getValue)));
    assertEquals(List.of(), List.of(folder.getRoot().list()));
  }

  @Test
  public void manyKeys() {
    assertGroupSums(50_000);
  }

  @Test
  public void someLargeKeys() {
    assertGroupSums(200);
  }

  @Test
  public void oneKey() {
    assertGroupSums(1);
  }

  @Test
  public void oneKeyInAHarness() {
    assertSums(
        1, records -> records.apply(GroupByKey.create()).apply(ParDo.of(new SumFn())), Runs.FN_API);
  }

  @Test
  public void manyThreads() {
    assertGroupSums(1000, /* threads= */ 8, pipeline -> ParDo.of(new SumFn()));
  }

  @SuppressWarnings("UnusedVariable") // Beam finds the specs by reflection.
  private static final class BagFn extends DoFn<KV<Long, byte[]>, KV<Long, Long>> {
    @StateId("bag")
    private final StateSpec<BagState<byte[]>> bagSpec = StateSpecs.bag(ByteArrayCoder.of());

    @TimerId("end")
    private final TimerSpec endSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

    @ProcessElement
    public void process(
        @Element KV<Long, byte[]> record,
        BoundedWindow window,
        @StateId("bag") BagState<byte[]> bag,
        @TimerId("end") Timer end) {
      bag.add(record.getValue());
      end.set(window.maxTimestamp());
    }

    @OnTimer("end")
    public void emit(
        @Key Long key, @StateId("bag") BagState<byte[]> bag, OutputReceiver<KV<Long, Long>> out) {
      long sum = SumFn.sum(bag.read());
      assertEquals(sum, SumFn.sum(bag.read()));
      out.output(KV.of(key, sum));
    }
  }

  @Test
  public void theStateOfManyKeys() {
    assertSums(100_000, records -> records.apply(ParDo.of(new BagFn())), "--parallelism=8");
  }

  @Test
  public void theStateOfOneKey() {
    assertSums(1, records -> records.apply(ParDo.of(new BagFn())), "--parallelism=2");
  }

  @Test
  public void sessions() {
    assertSums(
        1000,
        records ->
            records
                .apply(Window.into(Sessions.withGapDuration(Duration.standardMinutes(1))))
                .apply(GroupByKey.create())
                .apply(ParDo.of(new SumFn())),
        "--parallelism=2");
  }

  private static final class SumViewFn extends DoFn<byte[], KV<Long, Long>> {
    @ProcessElement
    public void process(
        @SideInput("all") Iterable<byte[]> all, OutputReceiver<KV<Long, Long>> out) {
      out.output(KV.of(0L, SumFn.sum(all)));
    }
  }

  @Test
  public void aSideInput() {
    assertSums(
        1,
        records ->
            records
                .getPipeline()
                .apply(Impulse.create())
                .apply(
                    ParDo.of(new SumViewFn())
                        .withSideInput(
                            "all", records.apply(Values.create()).apply(View.asIterable()))),
        "--parallelism=2");
  }

  @Test
  public void aJobThatAsksForHbmRunsWithOrWithoutAny() {
    Runs.Run<Long> run =
        Runs.onStreamBox(
            pipeline -> pipeline.apply(GenerateSequence.from(0).to(1000)).apply(Count.globally()),
            "--streamboxHbm=4g");

    assertEquals(List.of(1000L), run.outputs().values());
    assertThat(run.plan().lines().findFirst().orElseThrow(), containsString(" HBM"));
  }

  private static final class DawdleFn extends DoFn<byte[], Long> {
    @ProcessElement
    public void process(OutputReceiver<Long> out) throws InterruptedException {
      Thread.sleep(3000);
      out.output(0L);
    }
  }

  @Test
  public void beforeAStageThatWaitsForASideInput() {
    assertGroupSums(
        50_000,
        /* threads= */ 2,
        pipeline ->
            ParDo.of(new SumFn())
                .withSideInputs(
                    pipeline
                        .apply(Impulse.create())
                        .apply(ParDo.of(new DawdleFn()))
                        .apply(View.asIterable())));
  }

  @Test
  public void aFileInPlaceOfTheDirectoryIsRefusedAtOnce() throws IOException {
    Pipeline pipeline = Runs.pipeline("--streamboxSpillDir=" + folder.newFile() + "/inside");
    pipeline.apply(Impulse.create());

    assertThat(
        assertThrows(IllegalArgumentException.class, pipeline::run).getMessage(),
        containsString("--streamboxSpillDir must be a directory"));
  }
}
