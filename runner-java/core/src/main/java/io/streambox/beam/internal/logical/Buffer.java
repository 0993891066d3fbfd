package io.streambox.beam.internal.logical;

import java.util.Set;

/**
 * Passes elements through a queue in the engine, which ends their stage. Rules add these.
 *
 * @param reason completes "writes rows, " in EXPLAIN
 */
public record Buffer(String name, String reason, Set<Guarantee> guarantees, Edge input, Edge output)
    implements Operator.Unary {
  /** What the queue does for the steps after it. */
  public enum Guarantee {
    /** An element is released only once a checkpoint has it, so a restart cannot change it. */
    STABLE_INPUT,
    /** Qualifies {@link #STABLE_INPUT}: a cluster that drains may release it without one. */
    RELEASED_BY_DRAIN,
    /** The elements from one producer are processed in order, and never two at once. */
    PRODUCER_ORDER,
    /** The elements are spread over a cluster's subtasks. */
    REDISTRIBUTED
  }

  public Buffer {
    guarantees = Set.copyOf(guarantees);
  }
}
