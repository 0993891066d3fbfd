package io.streambox.tests.differential;

import io.streambox.tests.support.Outputs;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.transforms.Contextful;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Requirements;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Top;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.display.DisplayData;
import org.apache.beam.sdk.transforms.join.CoGroupByKey;
import org.apache.beam.sdk.transforms.join.KeyedPCollectionTuple;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.DefaultTrigger;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.Never;
import org.apache.beam.sdk.transforms.windowing.TimestampCombiner;
import org.apache.beam.sdk.transforms.windowing.Trigger;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.TupleTag;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Duration;

/** A random pipeline, with input on which the Beam model determines its output. */
final class RandomQuery {
  /** The name of the step under test. */
  static final String SUBJECT = "Subject";

  private enum Operator {
    GROUP,
    SUM,
    COUNT,
    MAX,
    TOP,
    JOIN,
    REGROUP,
    SIDE_INPUT,
    STATE
  }

  private final Operator operator;
  private final Window<KV<byte[], Long>> window;
  private final Script script;

  /** The delay of the processing-time timers of the STATE query. */
  private final Duration delay;

  private final String summary;

  /**
   * Whether ON_TIME and LATE are compared. If false, a pane's timing depends on how far other keys'
   * holds have let the output watermark advance.
   */
  private final boolean exactTiming;

  private RandomQuery(
      Operator operator,
      Window<KV<byte[], Long>> window,
      Script script,
      Duration delay,
      boolean exactTiming) {
    this.exactTiming = exactTiming;
    this.operator = operator;
    this.window = window;
    this.script = script;
    this.delay = delay;
    this.summary = operator + " " + DisplayData.from(window);
  }

  static RandomQuery draw(int seed) {
    Random random = new Random(new SplittableRandom(seed).nextLong());
    RandomWindows windows = new RandomWindows(random);
    Operator operator = random.nextInt(8) == 0 ? Operator.STATE : pick(random, Operator.values());
    boolean mayMerge = operator != Operator.STATE && operator != Operator.SIDE_INPUT;
    boolean triggered = mayMerge && operator != Operator.REGROUP && random.nextInt(4) > 0;
    boolean late = operator != Operator.SIDE_INPUT && random.nextInt(3) > 0;
    WindowFn<Object, ?> windowFn = mayMerge ? windows.any() : windows.nonMerging();
    Window<KV<byte[], Long>> window = Window.into(windowFn);
    boolean exactTiming = true;
    if (triggered) {
      Trigger trigger = windows.trigger(windowFn);
      Duration lateness = windows.lateness();
      boolean firesOnTime =
          trigger instanceof DefaultTrigger
              || trigger instanceof AfterWatermark.AfterWatermarkEarlyAndLate;
      exactTiming = lateness.getMillis() == 0 || (firesOnTime && !late);
      window =
          window
              .triggering(trigger)
              .withAllowedLateness(lateness, pick(random, Window.ClosingBehavior.values()))
              .withOnTimeBehavior(
                  exactTiming || firesOnTime
                      ? pick(random, Window.OnTimeBehavior.values())
                      : Window.OnTimeBehavior.FIRE_IF_NON_EMPTY);
      window =
          random.nextBoolean() ? window.accumulatingFiredPanes() : window.discardingFiredPanes();
    } else if (operator != Operator.STATE && windowFn instanceof GlobalWindows) {
      window =
          window.triggering(Never.ever()).withAllowedLateness(Duration.ZERO).discardingFiredPanes();
    } else if (operator == Operator.STATE) {
      window = window.withAllowedLateness(windows.lateness()).discardingFiredPanes();
    }
    // Whether a late record's timestamp counts depends on how far the output watermark has
    // advanced.
    if (!late && mayMerge && operator != Operator.REGROUP) {
      window = window.withTimestampCombiner(pick(random, TimestampCombiner.values()));
    }
    // Runners may fire triggers and timers anywhere in a batch, so those get batches of one record.
    int largestBatch = triggered || operator == Operator.STATE ? 1 : 8;
    return new RandomQuery(
        operator, window, new Script(random, largestBatch, late), windows.delay(), exactTiming);
  }

  private static <T> T pick(Random random, T[] choices) {
    return choices[random.nextInt(choices.length)];
  }

  PCollection<String> addTo(Pipeline pipeline, Keys keys) {

    PCollection<KV<byte[], Long>> in = pipeline.apply(script.toStream(keys)).apply(window);
    return switch (operator) {
      case GROUP -> show(keys, in.apply(SUBJECT, GroupByKey.create()), RandomQuery::sorted);
      case SUM -> show(keys, in.apply(SUBJECT, Sum.longsPerKey()), Object::toString);
      case COUNT -> show(keys, in.apply(SUBJECT, Count.perKey()), Object::toString);
      case MAX -> show(keys, in.apply(SUBJECT, Max.longsPerKey()), Object::toString);
      case TOP -> show(keys, in.apply(SUBJECT, Top.largestPerKey(3)), RandomQuery::sorted);
      case JOIN -> join(keys, in);
      case REGROUP ->
          show(
              keys,
              in.apply(Sum.longsPerKey())
                  .apply(
                      "Coarser",
                      Window.<KV<byte[], Long>>into(new GlobalWindows())
                          .triggering(Never.ever())
                          .withAllowedLateness(Duration.ZERO)
                          .discardingFiredPanes())
                  .apply(SUBJECT, GroupByKey.create()),
              RandomQuery::sorted);
      case SIDE_INPUT -> withSideInput(keys, in);
      case STATE -> show(keys, in.apply(SUBJECT, ParDo.of(new EveryStateFn(delay))), text -> text);
    };
  }

  private static PCollection<String> join(Keys keys, PCollection<KV<byte[], Long>> in) {
    TupleTag<Long> even = new TupleTag<>("even");
    TupleTag<Long> odd = new TupleTag<>("odd");
    return show(
        keys,
        KeyedPCollectionTuple.of(
                even, in.apply("Even", Filter.by(pair -> pair.getValue() % 2 == 0)))
            .and(odd, in.apply("Odd", Filter.by(pair -> pair.getValue() % 2 != 0)))
            .apply(SUBJECT, CoGroupByKey.create()),
        both -> sorted(both.getAll(even)) + sorted(both.getAll(odd)));
  }

  private static PCollection<String> withSideInput(Keys keys, PCollection<KV<byte[], Long>> in) {
    PCollectionView<Iterable<Long>> all =
        in.apply(Values.create()).apply(SUBJECT, View.asIterable());
    return in.apply(
        MapElements.into(TypeDescriptors.strings())
            .via(
                Contextful.fn(
                    (pair, context) ->
                        keys.numberOf(pair.getKey())
                            + " "
                            + pair.getValue()
                            + sorted(context.sideInput(all)),
                    Requirements.requiresSideInputs(all))));
  }

  private static <V> PCollection<String> show(
      Keys keys, PCollection<KV<byte[], V>> results, SerializableFunction<V, String> value) {
    return results.apply(
        "Show",
        MapElements.into(TypeDescriptors.strings())
            .via(pair -> keys.numberOf(pair.getKey()) + " " + value.apply(pair.getValue())));
  }

  static String sorted(Iterable<?> values) {
    return StreamSupport.stream(values.spliterator(), false)
        .map(String::valueOf)
        .sorted()
        .toList()
        .toString();
  }

  /** A line for each output, with all of its metadata that the model determines. */
  List<String> describe(Outputs<String> outputs) {
    return outputs.described().stream()
        .map(
            line ->
                exactTiming
                    ? line
                    : line.replaceAll(
                        "timing=(ON_TIME|LATE)(, index=\\d+, onTimeIndex=0)", "timing=either$2"))
        .toList();
  }

  @Override
  public String toString() {
    return summary + "\n" + script;
  }
}
