package io.streambox.beam.internal.logical;

import java.util.Set;

/**
 * Passes elements through a queue in the engine, so that the steps before and after it are in
 * different stages. The optimizer's rules add these operators.
 *
 * @param reason why the queue is needed. EXPLAIN prints it after "writes rows, ".
 */
public record Buffer(String name, String reason, Set<Guarantee> guarantees, Edge input, Edge output)
    implements Operator.Unary {
  /** What the queue does for the steps after it. */
  public enum Guarantee {
    /** An element is released only once it is in a checkpoint, so a restart cannot change it. */
    STABLE_INPUT,
    /**
     * With {@link #STABLE_INPUT}, lets a draining cluster release elements without a checkpoint.
     */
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
