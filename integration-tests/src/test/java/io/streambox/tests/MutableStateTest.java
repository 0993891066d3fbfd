package io.streambox.tests;

import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.Runs;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.ListCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.CombiningState;
import org.apache.beam.sdk.state.MapState;
import org.apache.beam.sdk.state.MultimapState;
import org.apache.beam.sdk.state.OrderedListState;
import org.apache.beam.sdk.state.SetState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TimestampedValue;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** DoFns that change their state's objects in place, as Flink's heap backend lets them. */
@SuppressWarnings("unused") // Beam finds the specs by reflection.
public class MutableStateTest {
  private static final Coder<List<Long>> LISTS = ListCoder.of(VarLongCoder.of());

  @Rule public final Timeout timeout = Timeout.seconds(300);

  /**
   * The numbers from 1 under one key, in bundles of three, so that each of the key's work items has
   * several records.
   */
  private static PCollection<KV<String, Long>> numbers(Pipeline pipeline, int bundles) {
    TestStream.Builder<KV<String, Long>> stream =
        TestStream.create(KvCoder.of(StringUtf8Coder.of(), VarLongCoder.of()));
    for (long n = 1; n < 3L * bundles; n += 3) {
      stream = stream.addElements(KV.of("k", n), KV.of("k", n + 1), KV.of("k", n + 2));
    }
    return pipeline.apply(stream.advanceWatermarkToInfinity());
  }

  private static List<String> outputsOf(DoFn<KV<String, Long>, String> fn, int bundles) {
    return Runs.onStreamBox(p -> numbers(p, bundles).apply(ParDo.of(fn))).outputs().values();
  }

  private static List<Long> listOf(long first) {
    return new ArrayList<>(List.of(first));
  }

  private static <T> List<T> all(Iterable<T> values) {
    return StreamSupport.stream(values.spliterator(), false).toList();
  }

  private static final class CollectFn extends Combine.CombineFn<Long, List<Long>, List<Long>> {
    @Override
    public List<Long> createAccumulator() {
      return new ArrayList<>();
    }

    @Override
    public List<Long> addInput(List<Long> list, Long number) {
      list.add(number);
      return list;
    }

    @Override
    public List<Long> mergeAccumulators(Iterable<List<Long>> lists) {
      List<Long> merged = new ArrayList<>();
      lists.forEach(merged::addAll);
      return merged;
    }

    @Override
    public List<Long> extractOutput(List<Long> list) {
      return list;
    }
  }

  /** Stores an empty list in each kind of state once, and then only adds to those lists. */
  private static final class WriteOnceFn extends DoFn<KV<String, Long>, String> {
    @StateId("value")
    private final StateSpec<ValueState<List<Long>>> valueSpec = StateSpecs.value(LISTS);

    @StateId("combining")
    private final StateSpec<CombiningState<Long, List<Long>, List<Long>>> combiningSpec =
        StateSpecs.combining(LISTS, new CollectFn());

    @StateId("bag")
    private final StateSpec<BagState<List<Long>>> bagSpec = StateSpecs.bag(LISTS);

    @StateId("map")
    private final StateSpec<MapState<Long, List<Long>>> mapSpec =
        StateSpecs.map(VarLongCoder.of(), LISTS);

    @StateId("multimap")
    private final StateSpec<MultimapState<Long, List<Long>>> multimapSpec =
        StateSpecs.multimap(VarLongCoder.of(), LISTS);

    @StateId("list")
    private final StateSpec<OrderedListState<List<Long>>> listSpec = StateSpecs.orderedList(LISTS);

    @ProcessElement
    public void process(
        @Element KV<String, Long> pair,
        @StateId("value") ValueState<List<Long>> value,
        @StateId("combining") CombiningState<Long, List<Long>, List<Long>> combining,
        @StateId("bag") BagState<List<Long>> bag,
        @StateId("map") MapState<Long, List<Long>> map,
        @StateId("multimap") MultimapState<Long, List<Long>> multimap,
        @StateId("list") OrderedListState<List<Long>> list) {
      if (value.read() == null) {
        value.write(new ArrayList<>());
        combining.addAccum(new ArrayList<>());
        bag.add(new ArrayList<>());
        map.put(7L, new ArrayList<>());
        multimap.put(7L, new ArrayList<>());
        list.add(TimestampedValue.of(new ArrayList<>(), Instant.EPOCH));
      }
      long number = pair.getValue();
      value.read().add(number);
      combining.getAccum().add(number);
      bag.read().forEach(one -> one.add(number));
      (number % 2 == 0 ? map.get(7L).read() : all(map.values().read()).get(0)).add(number);
      multimap.entries().read().forEach(entry -> entry.getValue().add(number));
      list.read().forEach(one -> one.getValue().add(number));
    }

    @OnWindowExpiration
    public void report(
        @StateId("value") ValueState<List<Long>> value,
        @StateId("combining") CombiningState<Long, List<Long>, List<Long>> combining,
        @StateId("bag") BagState<List<Long>> bag,
        @StateId("map") MapState<Long, List<Long>> map,
        @StateId("multimap") MultimapState<Long, List<Long>> multimap,
        @StateId("list") OrderedListState<List<Long>> list,
        OutputReceiver<String> out) {
      List<List<Long>> lists = new ArrayList<>(List.of(value.read(), combining.read()));
      bag.read().forEach(lists::add);
      map.values().read().forEach(lists::add);
      multimap.get(7L).read().forEach(lists::add);
      list.read().forEach(one -> lists.add(one.getValue()));
      lists.forEach(one -> out.output(one.toString()));
    }
  }

  /** The lists grow larger than the state that the engine sends along with a work item. */
  @Test
  public void everyKindOfStateKeepsChangesMadeInPlace() {
    String whole = LongStream.rangeClosed(1, 900).boxed().toList().toString();
    // Each of the six kinds of state holds a list of all 900 numbers, from 300 bundles of three.
    assertEquals(Collections.nCopies(6, whole), outputsOf(new WriteOnceFn(), 300));
  }

  /**
   * Changes the lists in a map and a bag while it reads them. Each number starts a list in the map,
   * is added to every list there, and removes the lists that already had three numbers. It also
   * starts a list in the bag, and adds its negative to the list that is halfway along the bag.
   */
  private static final class ChangeWhileIteratingFn extends DoFn<KV<String, Long>, String> {
    @StateId("map")
    private final StateSpec<MapState<Long, List<Long>>> mapSpec =
        StateSpecs.map(VarLongCoder.of(), LISTS);

    @StateId("bag")
    private final StateSpec<BagState<List<Long>>> bagSpec = StateSpecs.bag(LISTS);

    @ProcessElement
    public void process(
        @Element KV<String, Long> pair,
        @StateId("map") MapState<Long, List<Long>> map,
        @StateId("bag") BagState<List<Long>> bag) {
      long number = pair.getValue();
      List<Long> fresh = new ArrayList<>();
      map.put(number % 5, fresh);
      for (Map.Entry<Long, List<Long>> entry : map.entries().read()) {
        if (entry.getValue().size() == 3) {
          map.remove(entry.getKey());
        }
        entry.getValue().add(number);
      }
      List<Long> last = new ArrayList<>();
      bag.add(last);
      last.add(number);
      all(bag.read()).get((int) (number - 1) / 2).add(-number);
    }

    @OnWindowExpiration
    public void report(
        @StateId("map") MapState<Long, List<Long>> map,
        @StateId("bag") BagState<List<Long>> bag,
        OutputReceiver<String> out) {
      map.put(3L, listOf(0));
      map.put(0L, listOf(0));
      out.output(all(map.keys().read()).toString());
      out.output(all(map.values().read()).toString());
      out.output(all(bag.read()).toString());
    }
  }

  @Test
  public void changesFindTheirOwnValuesAndRestoreNoneThatWereRemoved() {
    assertEquals(
        List.of(
            "[0, 2, 3, 4]",
            "[[0], [7, 8, 9], [0], [9]]",
            "[[1, -1, -2], [2, -3, -4], [3, -5, -6], [4, -7, -8], [5, -9], [6], [7], [8], [9]]"),
        outputsOf(new ChangeWhileIteratingFn(), 3));
  }

  private static final class ReuseFn extends DoFn<KV<String, Long>, String> {
    @StateId("set")
    private final StateSpec<SetState<List<Long>>> setSpec = StateSpecs.set(LISTS);

    @StateId("map")
    private final StateSpec<MapState<List<Long>, List<Long>>> mapSpec =
        StateSpecs.map(LISTS, LISTS);

    @StateId("bag")
    private final StateSpec<BagState<List<Long>>> bagSpec = StateSpecs.bag(LISTS);

    private final List<Long> buffer = listOf(0);

    @ProcessElement
    public void process(
        @Element KV<String, Long> pair,
        @StateId("set") SetState<List<Long>> set,
        @StateId("map") MapState<List<Long>, List<Long>> map,
        @StateId("bag") BagState<List<Long>> bag) {
      buffer.set(0, pair.getValue());
      set.add(buffer);
      map.put(buffer, buffer);
      bag.add(buffer);
    }

    @OnWindowExpiration
    public void report(
        @StateId("set") SetState<List<Long>> set,
        @StateId("map") MapState<List<Long>, List<Long>> map,
        @StateId("bag") BagState<List<Long>> bag,
        OutputReceiver<String> out) {
      Stream.of(set.read(), map.keys().read(), map.values().read(), bag.read())
          .forEach(lists -> out.output(all(lists).toString()));
    }
  }

  @Test
  public void aReusedObjectIsAnotherKeyOrValueEachTime() {
    assertEquals(
        Collections.nCopies(4, "[[1], [2], [3], [4], [5], [6]]"), outputsOf(new ReuseFn(), 2));
  }

  /** Outputs the very objects that are in its state. */
  private static final class ShowStateFn extends DoFn<KV<String, Long>, Iterable<List<Long>>> {
    @StateId("bag")
    private final StateSpec<BagState<List<Long>>> bagSpec = StateSpecs.bag(LISTS);

    @ProcessElement
    public void process(
        @Element KV<String, Long> pair,
        @StateId("bag") BagState<List<Long>> bag,
        OutputReceiver<Iterable<List<Long>>> out) {
      out.output(bag.read());
      bag.add(listOf(pair.getValue()));
    }
  }

  private static final class EmptyListsFn extends DoFn<Iterable<List<Long>>, String> {
    @ProcessElement
    public void process(@Element Iterable<List<Long>> lists, OutputReceiver<String> out) {
      out.output(all(lists).toString());
      lists.forEach(List::clear);
    }
  }

  @Test
  public void theNextStepCannotChangeStateThroughItsInput() {
    Runs.Run<String> run =
        Runs.onStreamBox(
            p ->
                numbers(p, 2)
                    .apply(ParDo.of(new ShowStateFn()))
                    .apply(ParDo.of(new EmptyListsFn())));
    assertEquals("[[1], [2], [3], [4], [5]]", run.outputs().values().get(5));
  }

  private static final class ChangeKeyFn extends DoFn<KV<List<Long>, Long>, String> {
    @StateId("unused")
    private final StateSpec<ValueState<Long>> unusedSpec = StateSpecs.value();

    @ProcessElement
    public void process(@Element KV<List<Long>, Long> pair, OutputReceiver<String> out) {
      pair.getKey().add(pair.getValue());
      out.output(pair.getKey().toString());
    }
  }

  @Test
  public void eachElementHasAKeyOfItsOwn() {
    Runs.Run<String> run =
        Runs.onStreamBox(
            p ->
                numbers(p, 1)
                    .apply(
                        MapElements.into(
                                TypeDescriptors.kvs(
                                    TypeDescriptors.lists(TypeDescriptors.longs()),
                                    TypeDescriptors.longs()))
                            .via(pair -> KV.of(listOf(0), pair.getValue())))
                    .apply(ParDo.of(new ChangeKeyFn())));
    assertEquals(List.of("[0, 1]", "[0, 2]", "[0, 3]"), run.outputs().values());
  }

  /** Fills a bag of several pages. Two timers then each add one to every array's first byte. */
  private static final class TouchAllFn extends DoFn<KV<String, Long>, Byte> {
    @StateId("bag")
    private final StateSpec<BagState<byte[]>> bagSpec = StateSpecs.bag(ByteArrayCoder.of());

    @TimerId("touch")
    private final TimerSpec touchSpec = TimerSpecs.timer(TimeDomain.EVENT_TIME);

    @ProcessElement
    public void process(@StateId("bag") BagState<byte[]> bag, @TimerId("touch") Timer touch) {
      bag.add(new byte[10_000]);
      touch.set(Instant.EPOCH);
    }

    @OnTimer("touch")
    public void fire(
        @Timestamp Instant time,
        @StateId("bag") BagState<byte[]> bag,
        @TimerId("touch") Timer touch) {
      bag.read().forEach(bytes -> bytes[0]++);
      if (time.getMillis() == 0) {
        touch.set(Instant.ofEpochMilli(1));
      }
    }

    @OnWindowExpiration
    public void report(@StateId("bag") BagState<byte[]> bag, OutputReceiver<Byte> out) {
      bag.read().forEach(bytes -> out.output(bytes[0]));
    }
  }

  @Test
  public void timersChangeABagOfSeveralPages() {
    Runs.Run<Byte> run =
        Runs.onStreamBox(
            p ->
                p.apply(GenerateSequence.from(0).to(2000))
                    .apply(WithKeys.of("k"))
                    .apply(ParDo.of(new TouchAllFn())));
    assertEquals(Collections.nCopies(2000, (byte) 2), run.outputs().values());
  }
}
