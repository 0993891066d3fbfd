package io.streambox.beam.internal.step.rowio;

/**
 * Makes the word that starts the value of each of a join's rows, and says which side the row is
 * from. The engine reads it in native/operators/join_side.h.
 *
 * @param hasTimestamp whether the word also has the row's timestamp
 */
public record JoinSideTag(int side, boolean hasTimestamp) {
  /** The word is a row's timestamp times this, plus the number of its side. */
  public static final int TIMESTAMP_FACTOR = 256;

  long wordAt(long timestamp) {
    return hasTimestamp ? timestamp * TIMESTAMP_FACTOR + side : side;
  }
}
