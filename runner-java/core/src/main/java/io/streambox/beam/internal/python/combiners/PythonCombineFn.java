package io.streambox.beam.internal.python.combiners;

import static io.streambox.beam.internal.python.combiners.PythonValue.LIST;
import static io.streambox.beam.internal.python.combiners.PythonValue.TUPLE;

import com.google.common.base.Splitter;
import io.streambox.beam.internal.python.combiners.PythonValue.Int;
import io.streambox.beam.internal.python.combiners.PythonValue.None;
import io.streambox.beam.internal.python.combiners.PythonValue.Sequence;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One of the CombineFns of Beam's Python SDK whose accumulators Java can merge. The result is an
 * accumulator of the same CombineFn, so Python can go on merging it, and a snapshot can hold either
 * language's. Thread-safe.
 */
public final class PythonCombineFn {
  private static final Pattern TOP = Pattern.compile("(largest|smallest)([0-9]{1,9})");
  private static final PythonValue FALSE = new Int(0, /* isBool= */ true);

  private interface Merge {
    PythonValue apply(List<PythonValue> accumulators) throws NeedsPythonException;
  }

  private final Merge merge;

  private PythonCombineFn(Merge merge) {
    this.merge = merge;
  }

  /**
   * Returns the function that our Python package has described, or null if this release does not
   * know it.
   *
   * @param description a function's name, or else {@code tuple} and the names of its parts, between
   *     spaces
   * @param compensates whether the interpreter's {@code sum} corrects for rounding
   */
  public static @Nullable PythonCombineFn parse(String description, boolean compensates) {
    List<String> words = Splitter.on(' ').splitToList(description);
    if (!words.get(0).equals("tuple")) {
      Merge merge = named(description, compensates);
      return merge == null ? null : new PythonCombineFn(merge);
    }
    List<Merge> parts = new ArrayList<>();
    for (String name : words.subList(1, words.size())) {
      Merge part = named(name, compensates);
      if (part == null) {
        return null;
      }
      parts.add(part);
    }
    return new PythonCombineFn(sideBySide(LIST, parts));
  }

  /** Returns a function that gives an empty pane its identity, and leaves all merging to Python. */
  public PythonCombineFn onlyForEmptyPanes() {
    return new PythonCombineFn(
        accumulators -> {
          if (!accumulators.isEmpty()) {
            throw new NeedsPythonException();
          }
          return merge(accumulators);
        });
  }

  /** Merges the accumulators. The result for none is the function's identity. */
  PythonValue merge(List<PythonValue> accumulators) throws NeedsPythonException {
    return merge.apply(accumulators);
  }

  private static @Nullable Merge named(String name, boolean compensates) {
    Matcher top = TOP.matcher(name);
    if (top.matches()) {
      int count = Integer.parseInt(top.group(2));
      int sign = top.group(1).equals("largest") ? 1 : -1;
      return accumulators -> mergeHeaps(accumulators, count, sign);
    }
    Merge sum = values -> BuiltIns.sum(values, compensates);
    return switch (name) {
      case "count" -> sum;
      case "mean" -> sideBySide(TUPLE, List.of(sum, sum));
      case "sum" -> ofCallable(sum);
      case "min" -> ofCallable(values -> BuiltIns.extreme(values, -1));
      case "max" -> ofCallable(values -> BuiltIns.extreme(values, 1));
      case "distinct" -> ofCallable(values -> new None());
      default -> null;
    };
  }

  /** The accumulator of a plain function is a list of values, which the function reduces. */
  private static Merge ofCallable(Merge function) {
    return accumulators -> {
      List<PythonValue> values = new ArrayList<>(accumulators.size());
      for (PythonValue accumulator : accumulators) {
        values.addAll(accumulator.itemsOf(LIST));
      }
      return new Sequence(LIST, List.of(function.apply(values)));
    };
  }

  /** Merges sequences that have an item for each of the parts. */
  private static Merge sideBySide(int tag, List<Merge> parts) {
    return accumulators -> {
      List<PythonValue> merged = new ArrayList<>(parts.size());
      for (Merge part : parts) {
        merged.add(part.apply(column(accumulators, tag, merged.size(), parts.size())));
      }
      return new Sequence(tag, merged);
    };
  }

  /** Returns one item of each sequence. The sequences must all have {@code width} items. */
  private static List<PythonValue> column(List<PythonValue> rows, int tag, int index, int width)
      throws NeedsPythonException {
    List<PythonValue> column = new ArrayList<>(rows.size());
    for (PythonValue row : rows) {
      List<PythonValue> items = row.itemsOf(tag);
      if (items.size() != width) {
        throw new NeedsPythonException();
      }
      column.add(items.get(index));
    }
    return column;
  }

  /**
   * Top's accumulator is a flag, which is set only if the values are pickled, and a heap whose root
   * is its worst value. A list that is sorted from worst to best is such a heap.
   */
  private static PythonValue mergeHeaps(List<PythonValue> accumulators, int count, int sign)
      throws NeedsPythonException {
    List<PythonValue> values = new ArrayList<>();
    for (PythonValue heap : column(accumulators, TUPLE, /* index= */ 1, /* width= */ 2)) {
      values.addAll(heap.itemsOf(LIST));
    }
    return new Sequence(TUPLE, List.of(FALSE, new Sequence(LIST, best(values, count, sign))));
  }

  /** A merge sort that keeps only the last {@code count} values of each run. */
  private static List<PythonValue> best(List<PythonValue> values, int count, int sign)
      throws NeedsPythonException {
    int size = values.size();
    if (size <= 1) {
      return values.subList(0, Math.min(size, count));
    }
    List<PythonValue> left = best(values.subList(0, size / 2), count, sign);
    List<PythonValue> right = best(values.subList(size / 2, size), count, sign);
    int i = left.size();
    int j = right.size();
    PythonValue[] merged = new PythonValue[Math.min(i + j, count)];
    for (int at = merged.length - 1; at >= 0; at--) {
      boolean takesLeft = j == 0 || (i > 0 && rank(left.get(i - 1), right.get(j - 1)) == sign);
      merged[at] = takesLeft ? left.get(--i) : right.get(--j);
    }
    return List.of(merged);
  }

  /** Which of two equal values such as 1 and 1.0 is kept depends on the shape of Python's heap. */
  private static int rank(PythonValue left, PythonValue right) throws NeedsPythonException {
    int order = BuiltIns.compare(left, right);
    if (order == 0 && !left.equals(right)) {
      throw new NeedsPythonException();
    }
    return order;
  }
}
