package io.streambox.tests;

import static org.apache.beam.sdk.values.TypeDescriptors.kvs;
import static org.apache.beam.sdk.values.TypeDescriptors.lists;
import static org.apache.beam.sdk.values.TypeDescriptors.longs;
import static org.apache.beam.sdk.values.TypeDescriptors.strings;
import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.CustomCoder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.ListCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.Contextful;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Requirements;
import org.apache.beam.sdk.transforms.Sample;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.windowing.GlobalWindow;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionList;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.TupleTag;
import org.apache.beam.sdk.values.TupleTagList;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Code that breaks Beam's rules on changing and sharing objects, but is right on Flink. */
public class MutableObjectsTest {
  @Rule public final Timeout timeout = Timeout.seconds(300);

  private static final Coder<List<String>> LISTS = ListCoder.of(StringUtf8Coder.of());

  private static PCollection<String> addTo(PCollection<List<String>> lists, String item) {
    return lists.apply(
        "Add " + item,
        MapElements.into(strings())
            .via(
                list -> {
                  list.add(item);
                  return list.toString();
                }));
  }

  private static PCollection<String> addToEach(
      PCollection<List<String>> one, PCollection<List<String>> other) {
    return PCollectionList.of(addTo(one, "a")).and(addTo(other, "b")).apply(Flatten.pCollections());
  }

  private static PCollection<List<String>> emptyList(Pipeline p) {
    return p.apply(Create.of(0))
        .apply(MapElements.into(lists(strings())).via(n -> new ArrayList<>()));
  }

  private static <T> Set<T> outputsOf(Function<Pipeline, PCollection<T>> query, String... flags) {
    return Set.copyOf(Runs.onStreamBox(query, flags).outputs().values());
  }

  @Test
  public void eachReaderOfAnElementHasItsOwnUnlessAFlagSaysOtherwise() {
    Function<Pipeline, PCollection<String>> query =
        p -> {
          PCollection<List<String>> list = emptyList(p);
          return addToEach(list, list);
        };
    assertEquals(Set.of("[a]", "[b]"), outputsOf(query));
    assertEquals(Set.of("[a]", "[a, b]"), outputsOf(query, "--objectReuse"));
    assertEquals(Set.of("[a]", "[a, b]"), outputsOf(query, "--fasterCopy"));
  }

  private static final class BothOutputsFn extends DoFn<List<String>, List<String>> {
    static final TupleTag<List<String>> FIRST = new TupleTag<>("first");
    static final TupleTag<List<String>> SECOND = new TupleTag<>("second");

    @ProcessElement
    public void process(@Element List<String> list, MultiOutputReceiver out) {
      out.get(FIRST).output(list);
      out.get(SECOND).output(list);
    }
  }

  @Test
  public void anObjectThatGoesToTwoOutputsIsTwoObjects() {
    assertEquals(
        Set.of("[a]", "[b]"),
        outputsOf(
            p -> {
              PCollectionTuple both =
                  emptyList(p)
                      .apply(
                          ParDo.of(new BothOutputsFn())
                              .withOutputTags(
                                  BothOutputsFn.FIRST, TupleTagList.of(BothOutputsFn.SECOND)));
              return addToEach(
                  both.get(BothOutputsFn.FIRST).setCoder(LISTS),
                  both.get(BothOutputsFn.SECOND).setCoder(LISTS));
            }));
  }

  /** Outputs a pair of each letter and its upper case, all in the same two lists. */
  private static final class ReusingFn extends DoFn<String, KV<List<String>, List<String>>> {
    @ProcessElement
    public void process(
        @Element String letters, OutputReceiver<KV<List<String>, List<String>>> out) {
      List<String> key = new ArrayList<>(List.of(""));
      List<String> value = new ArrayList<>(List.of(""));
      for (int i = 0; i < letters.length(); i++) {
        char letter = letters.charAt(i);
        key.set(0, String.valueOf(letter));
        value.set(0, String.valueOf(Character.toUpperCase(letter)));
        out.output(KV.of(key, value));
      }
    }
  }

  @Test
  public void aCombineKeepsNeitherAReusedKeyNorAReusedValue() {
    assertEquals(
        Set.of("[a]=[[A], [A]]", "[b]=[[B]]"),
        outputsOf(
            p ->
                p.apply(Create.of("aab"))
                    .apply(ParDo.of(new ReusingFn()))
                    .setCoder(KvCoder.of(LISTS, LISTS))
                    .apply(Combine.perKey(Sample.<List<String>>anyCombineFn(5)))
                    .apply(
                        MapElements.into(strings())
                            .via(pair -> pair.getKey() + "=" + pair.getValue()))));
  }

  @Test
  public void aChangeToAGroupsValueIsThereWhenItIsReadAgain() {
    assertEquals(
        Set.of("[[a]]"),
        outputsOf(
            p ->
                emptyList(p)
                    .apply(WithKeys.of("key"))
                    .apply(GroupByKey.create())
                    .apply(
                        MapElements.into(strings())
                            .via(
                                group -> {
                                  group.getValue().forEach(list -> list.add("a"));
                                  return group.getValue().toString();
                                }))));
  }

  private static final class BufferingFn<T> extends DoFn<T, String> {
    private final List<T> buffer = new ArrayList<>();

    @ProcessElement
    public void process(@Element T element) {
      buffer.add(element);
    }

    @FinishBundle
    public void flush(FinishBundleContext context) {
      buffer.forEach(
          element -> context.output(element.toString(), Instant.EPOCH, GlobalWindow.INSTANCE));
      buffer.clear();
    }
  }

  @Test
  public void aSinkThatBuffersKeepsWhatItWasGiven() {
    assertEquals(
        Set.of("KV{[a], [A]}", "KV{[b], [B]}"),
        outputsOf(
            p ->
                p.apply(Create.of("ab"))
                    .apply(ParDo.of(new ReusingFn()))
                    .setCoder(KvCoder.of(LISTS, LISTS))
                    .apply(ParDo.of(new BufferingFn<>()))));
  }

  private static final class Box implements Serializable {
    long number;
  }

  /** A CombineFn whose accumulator is the input object itself, and not a copy. */
  private static final class LargestFn extends Combine.CombineFn<Box, Box, Long> {
    @Override
    public Box createAccumulator() {
      return new Box();
    }

    @Override
    public Box addInput(Box largest, Box input) {
      return input.number > largest.number ? input : largest;
    }

    @Override
    public Box mergeAccumulators(Iterable<Box> all) {
      return StreamSupport.stream(all.spliterator(), false).reduce(new Box(), this::addInput);
    }

    @Override
    public Long extractOutput(Box largest) {
      return largest.number;
    }
  }

  private static final class CountDownFn extends DoFn<Long, Box> {
    @ProcessElement
    public void process(@Element Long from, OutputReceiver<Box> out) {
      Box box = new Box();
      for (box.number = from; box.number > 0; box.number--) {
        out.output(box);
      }
    }
  }

  @Test
  public void aReusedInputDoesNotBecomeTheAccumulator() {
    assertEquals(
        Set.of(9L),
        outputsOf(
            p ->
                p.apply(Create.of(9L))
                    .apply(ParDo.of(new CountDownFn()))
                    .apply(Combine.globally(new LargestFn()))));
  }

  /** An object that fails if two threads ever use it. */
  private static final class Owned implements Serializable {
    private final transient AtomicReference<Thread> owner = new AtomicReference<>();

    void use() {
      owner.compareAndSet(null, Thread.currentThread());
      assertEquals(owner.get(), Thread.currentThread());
    }

    private Object readResolve() {
      return new Owned();
    }
  }

  private static final class OwnedCoder extends CustomCoder<Long> {
    private final Owned scratch = new Owned();

    @Override
    public void encode(Long number, OutputStream out) throws IOException {
      scratch.use();
      VarLongCoder.of().encode(number, out);
    }

    @Override
    public Long decode(InputStream in) throws IOException {
      scratch.use();
      return VarLongCoder.of().decode(in);
    }

    @Override
    public void verifyDeterministic() {}
  }

  /** Keeps each thread's first element waiting until two threads have one. */
  private static final class InTwoThreadsFn extends DoFn<Long, Long> {
    static final Set<Thread> THREADS = ConcurrentHashMap.newKeySet();

    @ProcessElement
    public void process(@Element Long number, OutputReceiver<Long> out)
        throws InterruptedException {
      out.output(number);
      THREADS.add(Thread.currentThread());
      Runs.await(() -> THREADS.size() > 1);
    }
  }

  private static PCollection<Long> numbers(Pipeline p) {
    InTwoThreadsFn.THREADS.clear();
    return p.apply(GenerateSequence.from(0).to(1000));
  }

  @Test
  public void eachThreadHasItsOwnCoder() {
    assertEquals(
        Set.of(1000L),
        outputsOf(
            p ->
                numbers(p)
                    .apply(ParDo.of(new InTwoThreadsFn()))
                    .apply(MapElements.into(kvs(longs(), longs())).via(n -> KV.of(n, n)))
                    .setCoder(KvCoder.of(new OwnedCoder(), new OwnedCoder()))
                    .apply(GroupByKey.create())
                    .apply(Count.globally()),
            "--parallelism=4"));
  }

  private static <V> PCollection<Long> readInTwoThreads(
      Pipeline p, PCollectionView<V> view, SerializableFunction<V, Long> read) {
    return numbers(p)
        .apply(
            MapElements.into(longs())
                .via(
                    Contextful.fn(
                        (n, context) -> read.apply(context.sideInput(view)),
                        Requirements.requiresSideInputs(view))))
        .apply(ParDo.of(new InTwoThreadsFn()));
  }

  @Test
  public void eachThreadHasItsOwnMutableSideInput() {
    assertEquals(
        Set.of(0L),
        outputsOf(
            p ->
                readInTwoThreads(
                    p,
                    p.apply(Create.of(new Owned())).apply(View.asSingleton()),
                    owned -> {
                      owned.use();
                      return 0L;
                    }),
            "--parallelism=4"));
  }

  /** Strings are immutable, so all threads can share one copy of this side input. */
  @Test
  public void aTableOfStringsIsHeldOnce() {
    Set<Long> identities =
        outputsOf(
            p ->
                readInTwoThreads(
                    p,
                    p.apply(Create.of(KV.of("key", "value"))).apply(View.asMap()),
                    table -> (long) System.identityHashCode(table.get("key"))),
            "--parallelism=4");
    assertEquals(1, identities.size());
  }
}
