package io.streambox.beam.internal.ingress;

import io.streambox.beam.internal.proto.Ingress;

/** Gives the planner what it needs to replace StreamIO's expansion by the engine's own source. */
public final class IngressTransforms {
  /** The tag of the output that has the rows. */
  public static final String ROWS_TAG = "rows";

  /** The tag of the output that has the bad records, if the user has asked for those. */
  public static final String DEAD_LETTERS_TAG = "deadLetters";

  private IngressTransforms() {}

  /** Returns the settings of a {@code StreamIO.Read} or {@code StreamIO.ReadWithDeadLetters}. */
  public static Ingress describe(IngressTransform<?> transform) {
    return transform.settings().describe();
  }
}
