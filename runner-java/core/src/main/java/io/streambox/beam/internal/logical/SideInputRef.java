package io.streambox.beam.internal.logical;

import io.streambox.beam.internal.beam.ViewSpec;

/**
 * One side input of a ParDo.
 *
 * @param lookback by how many milliseconds the side input's window can end before the main input's
 *     window that maps to it. It is 0 for a bounded side input, which is kept whole.
 * @param view the side input's ViewFn and window mapping
 */
public record SideInputRef(String tag, Edge data, Access access, long lookback, ViewSpec view) {
  /** How the DoFn reads the side input. */
  public enum Access {
    SINGLETON,
    COLLECTION,
    /** SDKs other than Java's do not say whether they want a singleton. */
    UNDECLARED
  }
}
