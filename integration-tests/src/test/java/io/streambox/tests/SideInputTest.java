package io.streambox.tests;

import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.OnCompiledAndFnApiStages;
import io.streambox.tests.support.QueueSource;
import io.streambox.tests.support.Runs;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.io.Read;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Contextful;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.PeriodicImpulse;
import org.apache.beam.sdk.transforms.Requirements;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.Wait;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.Repeatedly;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.TimestampedValue;
import org.apache.beam.sdk.values.TupleTag;
import org.apache.beam.sdk.values.TupleTagList;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Test;

/**
 * Side inputs that change, or are large.
 *
 * <p>Each test runs on compiled stages, and again over the Fn API. {@code assertPlanHasStep} looks
 * in EXPLAIN for a step, by where it runs, a part of its name and a part of its description.
 */
public class SideInputTest extends OnCompiledAndFnApiStages {
  private static final TupleTag<Long> SIDE = new TupleTag<>("side") {};
  private static final TupleTag<Long> MAIN = new TupleTag<>("main") {};

  /** Negative numbers go to the side input. */
  private static final class RouteFn extends DoFn<Long, Long> {
    @ProcessElement
    public void process(@Element Long number, MultiOutputReceiver out) {
      out.get(number < 0 ? SIDE : MAIN).output(Math.abs(number));
    }
  }

  /** Outputs each main element, a colon, and what {@code show} makes of the side input. */
  private static <V> PCollection<String> pairWith(
      PCollection<Long> main, PCollectionView<V> view, SerializableFunction<V, Object> show) {
    return main.apply(
        MapElements.into(TypeDescriptors.strings())
            .via(
                Contextful.fn(
                    (n, context) -> n + ":" + show.apply(context.sideInput(view)),
                    Requirements.requiresSideInputs(view))));
  }

  private static Window<Long> onEachElement(WindowFn<Object, ?> windows) {
    return Window.<Long>into(windows)
        .triggering(Repeatedly.forever(AfterPane.elementCountAtLeast(1)))
        .withAllowedLateness(Duration.standardHours(1))
        .discardingFiredPanes();
  }

  @Test
  public void aTriggeredViewIsItsLatestPane() {
    TestStream<Long> script =
        TestStream.create(VarLongCoder.of())
            .addElements(1L)
            .addElements(-10L)
            .addElements(2L)
            .addElements(-20L)
            .addElements(3L)
            .advanceWatermarkToInfinity();
    Runs.Run<String> run =
        run(
            p -> {
              PCollectionTuple parts =
                  p.apply(script)
                      .apply(ParDo.of(new RouteFn()).withOutputTags(MAIN, TupleTagList.of(SIDE)));
              return pairWith(
                  parts.get(MAIN),
                  parts
                      .get(SIDE)
                      .apply(onEachElement(new GlobalWindows()))
                      .apply(View.asIterable()),
                  all -> all.iterator().next());
            });
    assertEquals(List.of("1:10", "2:10", "3:20"), run.outputs().values());
    run.assertPlanHasStep("native", "", "latest pane kept as a side input");
  }

  /** Each pane is several pages of one letter, and has a length of its own. */
  private static final class MakePaneFn extends DoFn<Instant, String> {
    @ProcessElement
    public void process(@Element Instant time, OutputReceiver<String> out) {
      int letter = (int) (time.getMillis() / 20 % 26);
      for (int i = 0; i < 100; i++) {
        out.output(Character.toString('a' + letter).repeat(5000 + letter));
      }
    }
  }

  /**
   * Returns whether the elements that it reads each have one letter and the length for that letter.
   * Nine times in ten it reads only the first, which leaves a harness with a continuation token for
   * the next page.
   */
  private static boolean startsWithWholeElements(Iterable<String> view) {
    LockSupport.parkNanos(10_000_000);
    return StreamSupport.stream(view.spliterator(), false)
        .limit(ThreadLocalRandom.current().nextInt(10) == 0 ? Long.MAX_VALUE : 1)
        .allMatch(
            text ->
                text.length() == 5000 + text.charAt(0) - 'a'
                    && text.chars().distinct().count() == 1);
  }

  @Test
  public void aViewThatChangesWhileItIsReadGivesWholeElements() {
    Window<String> panes =
        Window.<String>configure()
            .triggering(Repeatedly.forever(AfterPane.elementCountAtLeast(100)))
            .discardingFiredPanes();
    Runs.Run<String> run =
        run(
            p ->
                pairWith(
                    p.apply("Main", GenerateSequence.from(0).to(300)),
                    p.apply(
                            PeriodicImpulse.create()
                                .stopAfter(Duration.standardSeconds(2))
                                .withInterval(Duration.millis(20)))
                        .apply(ParDo.of(new MakePaneFn()))
                        .apply(panes)
                        .apply(View.asIterable()),
                    SideInputTest::startsWithWholeElements),
            "--parallelism=4");
    assertEquals(
        300, run.outputs().values().stream().filter(line -> line.endsWith(":true")).count());
  }

  @Test
  public void aLateRecordIsKeptAndSeesItsWindowsSideInput() {
    TestStream<Long> script =
        TestStream.create(VarLongCoder.of())
            .addElements(TimestampedValue.of(1L, Instant.ofEpochMilli(10)))
            .advanceWatermarkTo(Instant.ofEpochMilli(500))
            .addElements(
                TimestampedValue.of(2L, Instant.ofEpochMilli(20)),
                TimestampedValue.of(3L, Instant.ofEpochMilli(220)),
                TimestampedValue.of(4L, Instant.ofEpochMilli(510)))
            .advanceWatermarkToInfinity();
    Runs.Run<String> run =
        run(
            p -> {
              PCollection<Long> numbers =
                  p.apply(script)
                      .apply(
                          Window.<Long>into(FixedWindows.of(Duration.millis(100)))
                              .withAllowedLateness(Duration.ZERO));
              return pairWith(
                  numbers.apply(Wait.on(numbers)),
                  numbers.apply(Sum.longsGlobally().asSingletonView()),
                  sum -> sum);
            });
    // 2 and 3 are late, so they are in no sum. 2 sees the sum of its window, and 3 an empty sum.
    assertEquals(
        List.of("1:1", "2:1", "3:0", "4:4"), run.outputs().values().stream().sorted().toList());
  }

  private static final class LoadTableFn extends DoFn<Long, KV<Long, Long>> {
    static final long ENTRIES = 20_000;

    @ProcessElement
    public void process(@Element Long version, OutputReceiver<KV<Long, Long>> out) {
      LongStream.range(0, ENTRIES).forEach(key -> out.output(KV.of(key, version)));
    }
  }

  /** Gives the size of a table that is loaded once, as each of many records sees it. */
  public static PCollection<String> sizesOfALoadedTable(Pipeline p) {
    return pairWith(
        p.apply("Main", Create.of(Collections.nCopies(100, 0L))),
        p.apply(Read.from(new QueueSource(/* redelivers= */ false).publish(1L).end()))
            .apply(
                onEachElement(new GlobalWindows())
                    .withOnTimeBehavior(Window.OnTimeBehavior.FIRE_IF_NON_EMPTY))
            .apply(ParDo.of(new LoadTableFn()))
            .apply(View.asMap()),
        Map::size);
  }

  @Test
  public void aTableThatOneBundleLoadsIsOnePane() {
    for (String memory : List.of("--streamboxMemory=1g", "--streamboxMemory=16m")) {
      Runs.Run<String> run = run(SideInputTest::sizesOfALoadedTable, "--parallelism=8", memory);
      assertEquals(Set.of("0:" + LoadTableFn.ENTRIES), Set.copyOf(run.outputs().values()));
    }
  }

  @Test
  public void anEmptyPaneDoesNotReplaceASingleton() {
    Runs.Run<String> run =
        run(
            p ->
                pairWith(
                    p.apply("Main", Create.of(1L)),
                    p.apply("Side", Create.of(7L))
                        .apply(onEachElement(new GlobalWindows()))
                        .apply(Sum.longsGlobally().asSingletonView()),
                    sum -> sum));
    assertEquals(List.of("1:7"), run.outputs().values());
  }

  /**
   * Beam names a step after the transforms that hold it, but a user may put a slash in any name.
   */
  @Test
  public void aStepThatIsNamedLikeAPartOfAViewKeepsItsEmptyPanes() {
    TestStream<Long> script =
        TestStream.create(VarLongCoder.of()).addElements(7L).advanceWatermarkToInfinity();
    Runs.Run<Long> run =
        run(
            p -> {
              PCollection<Long> numbers =
                  p.apply(script)
                      .apply(
                          Window.<Long>configure()
                              .triggering(
                                  AfterWatermark.pastEndOfWindow()
                                      .withEarlyFirings(AfterPane.elementCountAtLeast(1)))
                              .discardingFiredPanes());
              numbers.apply("Total", Sum.longsGlobally().withoutDefaults());
              return numbers
                  .apply(WithKeys.of("key"))
                  .apply("Total/byKey", Sum.longsPerKey())
                  .apply(Values.create());
            });
    assertEquals(List.of(7L, 0L), run.outputs().values());
  }

  @Test
  public void aViewOfManyPagesIsReadWhole() {
    long count = 300_000;
    Runs.Run<String> run =
        run(
            p ->
                pairWith(
                    p.apply(Create.of(1L)),
                    p.apply(GenerateSequence.from(0).to(count)).apply(View.asIterable()),
                    all -> StreamSupport.stream(all.spliterator(), false).mapToLong(n -> n).sum()));
    assertEquals(List.of("1:" + count * (count - 1) / 2), run.outputs().values());
  }
}
