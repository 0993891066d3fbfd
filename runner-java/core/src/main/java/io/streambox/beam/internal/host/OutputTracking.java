package io.streambox.beam.internal.host;

/**
 * What a host knows about a node's output in a job without checkpoints. Such a job may acknowledge
 * input only once nothing that came of it can be lost. Nodes are numbered as in the job's plan.
 */
public interface OutputTracking {
  /**
   * Whether the node has output that the host follows through the job. The host then collects the
   * node's finalizers with {@link CheckpointCoordinator#takeSafeFinalizers}.
   */
  boolean isTracked(int node);

  /** Whether the node has sent rows where the host cannot follow them, so they are never safe. */
  boolean hasUntrackedOutput(int node);
}
