package io.streambox.beam.internal.logical;

import com.google.common.collect.Sets;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Describes how some state is encoded, as properties such as its coder and its windowing. A
 * snapshot stores the description beside the state, and a restore is refused if any property
 * differs. So the texts must not depend on a run, and must not change between releases.
 *
 * @param properties each property's values. A property has several values if several edges feed one
 *     node.
 */
public record StateFormat(Map<String, Set<String>> properties) {
  public static final StateFormat EMPTY = new StateFormat(Map.of());

  /** The property that says what a node does with its rows. */
  public static final String OPERATION = "operation";

  /** The operation of a grouping that keeps every value, be it an element or an accumulator. */
  public static final String ALL_VALUES = "ALL_VALUES";

  /** The operation of a triggered grouping that has the host merge a CombineFn's accumulators. */
  public static final String ACCUMULATORS = "ACCUMULATORS";

  /**
   * The suffix that is added to the description of a coder whose values are stored in their wire
   * encoding.
   */
  public static final String WIRE_ENCODED = " for a harness";

  /** The property that describes the stored elements, and how they are encoded. */
  public static final String CODER = "coder";

  public StateFormat {
    properties = Map.copyOf(properties);
  }

  public static StateFormat of(String property, String value) {
    return new StateFormat(Map.of(property, Set.of(value)));
  }

  /**
   * Returns the format of the stored elements of an edge.
   *
   * @param encoding a suffix for the coder's description that names a special encoding, such as
   *     {@link #WIRE_ENCODED}. It is empty for the default encoding.
   */
  public static StateFormat ofElements(Edge elements, String encoding) {
    return of(CODER, TypeDescriptions.of(elements.type().coder()) + encoding)
        .with("windowing", TypeDescriptions.of(elements.windowing().fn()));
  }

  public StateFormat with(String property, String value) {
    return with(of(property, value));
  }

  /** Returns a format that has the properties and values of both formats. */
  public StateFormat with(StateFormat other) {
    Map<String, Set<String>> both = new HashMap<>(properties);
    other.properties.forEach(
        (property, values) ->
            both.merge(
                property, values, (ours, theirs) -> Sets.union(ours, theirs).immutableCopy()));
    return new StateFormat(both);
  }

  public StateFormat withLateness(long millis) {
    return with("lateness", millis + " ms");
  }

  /** Returns the properties as a snapshot's manifest stores them. */
  public Map<String, String> toStored() {
    Map<String, String> stored = new TreeMap<>();
    properties.forEach(
        (property, values) -> stored.put(property, String.join("; ", new TreeSet<>(values))));
    return stored;
  }
}
