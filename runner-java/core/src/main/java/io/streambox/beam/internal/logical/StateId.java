package io.streambox.beam.internal.logical;

import java.util.Locale;

/**
 * The name that identifies some state, both in a snapshot and in the uid of a Flink operator. These
 * names are stored, so they must never depend on a run, on a release or on the optimizer rules that
 * were applied.
 *
 * @param step the unique name of the transform that owns the state
 * @param role which of that transform's kinds of state this is
 */
public record StateId(String step, Role role) {
  /** The kinds of state. Their names are stored, in lower case. */
  public enum Role {
    /** The positions of a source's splits. */
    SOURCE,
    /** The open windows of a grouping or an aggregate. */
    GROUPS,
    /** The contents of a side input. */
    VIEW,
    /** Each key's recent rows, in order of time. */
    TIMELINES,
    /** The state and timers of a stateful DoFn. */
    STATE,
    /** The restrictions that a splittable DoFn has yet to process. */
    RESTRICTIONS,
    /** The elements that wait in front of a stage. */
    QUEUE;

    public String storedName() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  public static StateId queue(String step) {
    return new StateId(step, Role.QUEUE);
  }
}
