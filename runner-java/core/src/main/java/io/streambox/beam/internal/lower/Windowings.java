package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.proto.AssignerSpec;
import io.streambox.beam.internal.proto.Windowing;

/** Describes an edge's windows in the terms of the engine's plan. */
final class Windowings {
  private Windowings() {}

  /** Returns the windowing of a node that fires each window once, as the window closes. */
  static Windowing closing(Edge input) {
    // A stream's window closes once its allowed lateness has passed, or at its end if the trigger
    // fires only on time. Bounded input has no late data, so its windows stay open until it ends.
    long delay = input.panes().firesOnlyOnTime() ? 0 : input.panes().allowedLateness();
    return withLateness(input, input.bounded() ? EventTime.FOREVER : delay);
  }

  /** Returns the windowing of a node that keeps each window until the window expires. */
  static Windowing expiring(Edge input) {
    return withLateness(input, input.panes().allowedLateness());
  }

  private static Windowing withLateness(Edge input, long allowedLateness) {
    Windowing.Builder windowing = Windowing.newBuilder().setAllowedLateness(allowedLateness);
    WindowAssigner assigner = input.windowing().assigner();
    if (assigner != null && assigner.sessions()) {
      windowing.setSessionGap(assigner.size());
    } else if (assigner != null) {
      windowing.setAssigner(describe(assigner));
    }
    return windowing.build();
  }

  static AssignerSpec describe(WindowAssigner assigner) {
    return AssignerSpec.newBuilder()
        .setSize(assigner.size())
        .setPeriod(assigner.period())
        .setOffset(assigner.offset())
        .build();
  }
}
