package io.streambox.tests;

import static org.apache.beam.sdk.values.TypeDescriptors.integers;
import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.Runs;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.SerializableBiConsumer;
import org.apache.beam.sdk.transforms.Values;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.util.SerializableUtils;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionList;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** A group's values behave like the list that other runners give. */
public class GroupValuesTest {
  @Rule public final Timeout timeout = Timeout.seconds(300);

  /** The larger group is read from the engine in pages. */
  private static final List<Integer> SIZES = List.of(150, 400_000);

  private static List<Long> upTo(int size) {
    return LongStream.range(0, size).boxed().toList();
  }

  private static List<Long> sorted(Collection<Long> values) {
    return values.stream().sorted().toList();
  }

  /**
   * Runs the check on a group of each size, in each of two steps that read that group. The check is
   * given the group's values and their expected count.
   */
  private static void check(SerializableBiConsumer<List<Long>, Integer> check) {
    for (int size : SIZES) {
      MapElements<Iterable<Long>, Integer> step =
          MapElements.into(integers())
              .via(
                  values -> {
                    check.accept((List<Long>) values, size);
                    return size;
                  });
      Runs.Run<Integer> run =
          Runs.onStreamBox(
              p -> {
                PCollection<Iterable<Long>> group =
                    p.apply(GenerateSequence.from(0).to(size))
                        .apply(WithKeys.of("key"))
                        .apply(GroupByKey.create())
                        .apply(Values.create());
                return PCollectionList.of(group.apply("First", step))
                    .and(group.apply("Second", step))
                    .apply(Flatten.pCollections());
              });
      assertEquals(List.of(size, size), run.outputs().values());
    }
  }

  @Test
  public void itsTextHasEveryValue() {
    check(
        (values, size) ->
            assertEquals(
                upTo(size),
                sorted(
                    Pattern.compile("\\d+")
                        .matcher(values.toString())
                        .results()
                        .map(number -> Long.valueOf(number.group()))
                        .toList())));
  }

  @Test
  public void itCanBeCountedIndexedAndCompared() {
    check(
        (values, size) -> {
          List<Long> copy = new ArrayList<>(values);
          assertEquals(upTo(size), sorted(copy));
          assertEquals(copy.get(size - 1), values.get(size - 1));
          assertEquals(copy.get(1), values.get(1));
          assertEquals(values, copy);
          assertEquals(copy.hashCode(), values.hashCode());
        });
  }

  @Test
  public void itCanBeSerialised() {
    check((values, size) -> assertEquals(values, SerializableUtils.clone((Serializable) values)));
  }

  @Test
  public void eachReaderCanChangeItsOwn() {
    check(
        (values, size) -> {
          values.removeIf(number -> number == 0);
          values.add(-1L);
          values.sort(null);
          assertEquals(List.of(-1L, 1L), values.subList(0, 2));
          assertEquals(upTo(size).subList(1, size), values.subList(1, values.size()));
        });
  }
}
