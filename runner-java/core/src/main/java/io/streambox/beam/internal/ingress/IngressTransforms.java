package io.streambox.beam.internal.ingress;

import io.streambox.beam.internal.proto.Ingress;

/** What the translator needs to put the engine's own source in place of StreamIO's expansion. */
public final class IngressTransforms {
  private IngressTransforms() {}

  /** Takes a {@code StreamIO.Read} or a {@code StreamIO.ReadWithDeadLetters}. */
  public static Ingress describe(Object transform) {
    return ((IngressTransform<?>) transform).settings().describe();
  }
}
