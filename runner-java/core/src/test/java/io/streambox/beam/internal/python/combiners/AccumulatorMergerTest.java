package io.streambox.beam.internal.python.combiners;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;

import io.streambox.beam.internal.proto.CoderShape;
import io.streambox.beam.internal.proto.WireFormat;
import java.io.IOException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Objects;
import java.util.stream.Collectors;
import org.junit.Test;

/** Accumulators are in hexadecimal, as Python's FastPrimitivesCoder encodes them. */
public class AccumulatorMergerTest {
  private static final HexFormat HEX = HexFormat.of();
  private static final CoderShape.Builder SIZED =
      CoderShape.newBuilder().setKind(CoderShape.Kind.LENGTH_PREFIXED);
  private static final WireFormat FORMAT =
      WireFormat.newBuilder()
          .setWindows(WireFormat.Windows.INTERVAL)
          .setKey(SIZED)
          .setValue(SIZED)
          .setGrouped(true)
          .build();

  /** A timestamp, one interval window, a pane with two indexes, and the key "k". */
  private static final String HEAD =
      "8000000000000001" + "00000001" + "8000000000000100" + "8002" + "28" + "8101" + "02" + "016b";

  private static final String TRUE = "0901";
  private static final String PICKLED = "ff03800400";
  private static final String GREATEST_LONG = "01ffffffffffffffff7f";

  private static String integer(int small) {
    return "01%02x".formatted(small);
  }

  private static String real(double value) {
    return "02%016x".formatted(Double.doubleToRawLongBits(value));
  }

  private static String list(String... items) {
    return "05%02x".formatted(items.length) + String.join("", items);
  }

  private static String tuple(String... items) {
    return "06%02x".formatted(items.length) + String.join("", items);
  }

  private static String sized(String value) {
    return "%02x".formatted(value.length() / 2) + value;
  }

  private static String group(String... accumulators) {
    return HEAD
        + "%08x".formatted(accumulators.length)
        + Arrays.stream(accumulators)
            .map(AccumulatorMergerTest::sized)
            .collect(Collectors.joining());
  }

  private static AccumulatorMerger merger(String fn, boolean compensates) {
    return new AccumulatorMerger(
        Objects.requireNonNull(PythonCombineFn.parse(fn, compensates)), FORMAT);
  }

  private static String shorten(AccumulatorMerger merger, String groups) throws IOException {
    return HEX.formatHex(merger.shortenGroups(HEX.parseHex(groups)));
  }

  private static void assertMerges(String fn, String merged, String... accumulators)
      throws IOException {
    assertEquals(group(merged), shorten(merger(fn, false), group(accumulators)));
  }

  private static void assertLeftToPython(String fn, String... accumulators) throws IOException {
    assertEquals(group(accumulators), shorten(merger(fn, false), group(accumulators)));
  }

  @Test
  public void sumsHavePythonsTypes() throws IOException {
    assertMerges("sum", list(integer(2)), list(TRUE), list(TRUE));
    assertMerges("sum", list(real(3.5)), list(integer(1), real(0.5)), list(integer(2)));
    assertMerges("sum", list(real(0.0)), list(real(-0.0)), list(real(-0.0)));
    assertMerges("count", integer(5), integer(2), integer(3));
    assertMerges(
        "mean",
        tuple(real(1.5), integer(3)),
        tuple(integer(1), integer(2)),
        tuple(real(0.5), integer(1)));
    assertLeftToPython("sum", list(GREATEST_LONG), list(integer(1)));
    assertLeftToPython("sum", list(integer(1)), list(PICKLED), list(integer(1)));
    assertLeftToPython("sum", list("040161"), list("040162"));
  }

  @Test
  public void aSumCorrectsForRoundingOnlyIfPythonsDoes() throws IOException {
    String[] terms = {list(real(1e100)), list(real(1.0)), list(real(-1e100))};
    assertMerges("sum", list(real(0.0)), terms);
    assertEquals(group(list(real(1.0))), shorten(merger("sum", true), group(terms)));
    String infinite = list(real(Double.POSITIVE_INFINITY));
    assertEquals(group(infinite), shorten(merger("sum", true), group(infinite, list(real(1.0)))));
  }

  @Test
  public void theFirstOfEqualExtremesIsKept() throws IOException {
    assertMerges("max", list(TRUE), list(TRUE), list(real(1.0)), list(integer(1)));
    assertMerges("min", list(real(0.0)), list(real(0.0)), list(real(-0.0)));
    assertMerges("max", list("030180"), list("03017f"), list("030180"));
    assertMerges("min", list(tuple(TRUE)), list(tuple(integer(1), TRUE)), list(tuple(TRUE)));
    assertLeftToPython("min", list(real(1.0)), list(real(Double.NaN)));
    assertLeftToPython("max", list(GREATEST_LONG), list(real(0x1p63)));
    assertLeftToPython("max", list("030161"), list("040161"));
  }

  @Test
  public void aTopIsAHeapWithItsWorstValueFirst() throws IOException {
    String odd = tuple("0900", list(integer(1), integer(3)));
    String even = tuple("0900", list(integer(2), integer(4)));
    assertMerges("largest2", tuple("0900", list(integer(3), integer(4))), odd, even);
    assertMerges("smallest2", tuple("0900", list(integer(2), integer(1))), odd, even);
    assertLeftToPython("largest1", odd, tuple("0900", list(real(3.0))));
  }

  @Test
  public void aTupleIsMergedOnlyIfEachPartCanBe() throws IOException {
    String one = list(list(integer(1)), integer(1));
    assertMerges("tuple sum count", list(list(integer(2)), integer(2)), one, one);
    assertLeftToPython("tuple sum count", one, list(list(PICKLED), integer(1)));
    assertLeftToPython("tuple sum count", one, list(list(integer(1))));
    assertNull(PythonCombineFn.parse("tuple sum median", false));
  }

  @Test
  public void anEmptyGroupGetsTheIdentityIfThereIsOne() throws IOException {
    assertMerges("tuple count mean", list(integer(0), tuple(integer(0), integer(0))));
    assertMerges("smallest2", tuple("0900", list()));
    assertLeftToPython("min");
    AccumulatorMerger onlyEmpty =
        new AccumulatorMerger(merger("count", false).fn().onlyForEmptyPanes(), FORMAT);
    String full = group(integer(1), integer(2));
    assertEquals(full + group(integer(0)) + full, shorten(onlyEmpty, full + group() + full));
  }

  @Test
  public void eachGroupIsMergedOrLeftByItself() throws IOException {
    String mergeable = group(integer(1), integer(2));
    String paged = HEAD + "ffffffff" + "ffffffffffffffffff01" + sized("abcd");
    String others = group(PICKLED, integer(1)) + paged + group(integer(9));
    AccumulatorMerger count = merger("count", false);
    assertEquals(
        (others + group(integer(3))).repeat(2) + others,
        shorten(count, (others + mergeable).repeat(2) + others));
    assertArrayEquals(
        HEX.parseHex((HEAD + sized(integer(3))).repeat(2)),
        count.mergeGroups(HEX.parseHex(mergeable.repeat(2))));
    assertNull(count.mergeGroups(HEX.parseHex(mergeable + paged)));
  }
}
