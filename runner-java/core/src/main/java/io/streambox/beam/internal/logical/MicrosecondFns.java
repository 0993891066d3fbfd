package io.streambox.beam.internal.logical;

/**
 * The two DoFns that keep the microseconds of Python's timestamps while elements pass through the
 * engine, whose rows have only milliseconds. Our Python package attaches them to the transforms
 * that need them.
 *
 * @param attach pairs each element with its timestamp in microseconds
 * @param restore takes such a pair apart, and gives the element that timestamp again
 */
public record MicrosecondFns(SdkFunction attach, SdkFunction restore) {
  /** What EXPLAIN says of the step that runs {@code attach}. */
  public static final String ATTACH_DETAIL = "keeps microseconds";

  /** What EXPLAIN says of the step that runs {@code restore}. */
  public static final String RESTORE_DETAIL = "restores microseconds";

  /** Returns the type of the pairs that {@code attach} makes of these elements. */
  public static ElementType pairsOf(Edge elements) {
    return ElementType.kv(elements.type(), ElementType.VARINT);
  }
}
