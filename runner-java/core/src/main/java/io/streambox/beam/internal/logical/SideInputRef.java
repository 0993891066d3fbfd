package io.streambox.beam.internal.logical;

import io.streambox.beam.internal.beam.ViewSpec;

/**
 * One side input of a ParDo.
 *
 * @param tag the name by which the ParDo's proto refers to the side input
 * @param data the side input's elements
 * @param lookback by how many milliseconds the side input's window can end before the main input's
 *     window that maps to it. It is 0 for a bounded side input, which is kept whole.
 * @param view the side input's ViewFn and window mapping
 */
public record SideInputRef(String tag, Edge data, Access access, long lookback, ViewSpec view) {
  /** How the DoFn reads the side input. */
  public enum Access {
    SINGLETON,
    COLLECTION,
    /** The DoFn may read it either way, since SDKs other than Java's do not declare which. */
    UNDECLARED
  }
}
