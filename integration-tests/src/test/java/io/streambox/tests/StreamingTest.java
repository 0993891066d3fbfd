package io.streambox.tests;

import static io.streambox.tests.support.ScriptedSource.at;
import static io.streambox.tests.support.ScriptedSource.watermark;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import io.streambox.tests.support.ScriptedSource;
import java.util.List;
import java.util.Set;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.Contextful;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.apache.beam.sdk.transforms.Requirements;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Watermarks and memory on streams. */
public class StreamingTest {
  @Rule public final Timeout timeout = Timeout.seconds(300);

  @Test
  public void lateRecordsAreDroppedAndCounted() {
    List<ScriptedSource.Event<String>> script =
        List.of(
            at(5, "a"),
            watermark(9),
            at(1, "a"),
            watermark(10),
            at(9, "a"),
            at(10, "a"),
            at(3, "b"));
    Runs.Run<KV<String, Long>> run =
        Runs.onStreamBox(
            p ->
                p.apply(ScriptedSource.read(StringUtf8Coder.of(), List.of(script)))
                    .apply(Window.into(FixedWindows.of(Duration.millis(10))))
                    .apply(Count.perElement()));
    assertEquals(Set.of(KV.of("a", 2L), KV.of("a", 1L)), Set.copyOf(run.outputs().values()));
    // The records at 9 and 3 come after the watermark has closed the first window.
    assertEquals(2, Runs.counter(run.result(), "droppedDueToLateness"));
  }

  @Test
  public void recordsInTheGapsBetweenSlidingWindowsAreInNone() {
    SlidingWindows gapped = SlidingWindows.of(Duration.millis(5)).every(Duration.millis(20));
    Runs.Run<Long> run =
        Runs.onStreamBox(
            p ->
                p.apply(Create.timestamped(List.of(1L, 2L, 4L), List.of(0L, 4L, 5L)))
                    .apply(Window.into(gapped))
                    .apply(Sum.longsGlobally().withoutDefaults()));
    assertEquals(List.of(3L), run.outputs().values());
  }

  @Test
  public void windowsFireWhileTheStreamGoesOn() throws Exception {
    Pipeline pipeline = Runs.pipeline("--parallelism=5");
    Outputs<Long> counts =
        Outputs.of(
            pipeline
                .apply(GenerateSequence.from(0).withTimestampFn(Instant::ofEpochMilli))
                .apply(Window.into(FixedWindows.of(Duration.standardSeconds(50))))
                .apply(Combine.globally(Count.<Long>combineFn()).withoutDefaults()));
    PipelineResult job = pipeline.run();
    Runs.await(() -> counts.values().size() >= 3);
    job.cancel();
    assertEquals(Set.of(50_000L), Set.copyOf(counts.values()));
  }

  private static PCollection<Long> sizesOfGroups(PCollection<Long> numbers) {
    return numbers
        .apply(WithKeys.of((Long n) -> n % 3).withKeyType(TypeDescriptors.longs()))
        .apply(GroupByKey.create())
        .apply(
            MapElements.into(TypeDescriptors.longs())
                .via(group -> StreamSupport.stream(group.getValue().spliterator(), false).count()));
  }

  @Test
  public void aStreamFarLargerThanTheBudgetIsHeldBack() throws Exception {
    Pipeline pipeline = Runs.pipeline("--streamboxMemory=48m", "--parallelism=4");
    Outputs<Long> sizes =
        Outputs.of(
            sizesOfGroups(
                pipeline
                    .apply(GenerateSequence.from(0).withTimestampFn(Instant::ofEpochMilli))
                    .apply(Window.into(FixedWindows.of(Duration.standardSeconds(30))))));
    PipelineResult job = pipeline.run();
    // A window has 30,000 numbers in three groups, so this waits for 15 million numbers.
    Runs.await(() -> sizes.values().size() >= 1500 || job.getState().isTerminal());
    assertEquals(PipelineResult.State.CANCELLED, job.cancel());
    assertEquals(Set.of(10_000L), Set.copyOf(sizes.values()));
  }

  private static PCollection<Long> addSideInput(
      PCollection<Long> numbers, PCollectionView<Long> view) {
    return numbers.apply(
        MapElements.into(TypeDescriptors.longs())
            .via(
                Contextful.fn(
                    (n, context) -> n + context.sideInput(view),
                    Requirements.requiresSideInputs(view))));
  }

  @Test
  public void aSourceIsHeldBackWhileItsRecordsWaitForASideInput() {
    long count = 4_000_000;
    Runs.Run<Long> run =
        Runs.onStreamBox(
            p -> {
              PCollectionView<Long> slowOne =
                  p.apply(Create.of(1L))
                      .apply(
                          "Slow",
                          Filter.by(
                              (ProcessFunction<Long, Boolean>)
                                  n -> {
                                    Thread.sleep(2000);
                                    return true;
                                  }))
                      .apply(View.asSingleton());
              return addSideInput(p.apply(GenerateSequence.from(0).to(count)), slowOne)
                  .apply(Sum.longsGlobally());
            },
            "--streamboxMemory=64m",
            "--parallelism=4");
    assertEquals(List.of(count * (count + 1) / 2), run.outputs().values());
  }

  @Test
  public void aBoundedSideInputServesRecordsHoweverLate() {
    Window<Long> windows = Window.into(FixedWindows.of(Duration.millis(10)));
    List<ScriptedSource.Event<Long>> script = List.of(watermark(1000), at(5, 1L));
    Runs.Run<Long> run =
        Runs.onStreamBox(
            p ->
                addSideInput(
                    p.apply(ScriptedSource.read(VarLongCoder.of(), List.of(script)))
                        .apply("Main", windows),
                    p.apply(Create.timestamped(List.of(40L), List.of(0L)))
                        .apply("Side", windows)
                        .apply(View.asSingleton())));
    assertEquals(List.of(41L), run.outputs().values());
  }

  @Test
  public void groupsOfManyPagesAreReadWhole() {
    assertEquals(
        List.of(500_000L, 500_000L, 500_000L),
        Runs.onStreamBox(p -> sizesOfGroups(p.apply(GenerateSequence.from(0).to(1_500_000))))
            .outputs()
            .values());
  }

  @Test
  public void aRecordOverTheBudgetFailsTheJobAndNamesTheFlag() {
    Pipeline pipeline = Runs.pipeline("--streamboxMemory=4m");
    pipeline
        .apply(Create.of(5 << 20))
        .apply(MapElements.into(TypeDescriptors.strings()).via("x"::repeat))
        .apply(WithKeys.of(0))
        .apply(GroupByKey.create());
    assertThat(
        assertThrows(Pipeline.PipelineExecutionException.class, pipeline.run()::waitUntilFinish)
            .getMessage(),
        containsString("raise --streamboxMemory"));
  }
}
