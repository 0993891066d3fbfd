package io.streambox.beam.internal.host;

/**
 * What a host knows about a node's output in a job without checkpoints. Such a job may acknowledge
 * input only once no output that was derived from that input can be lost. Nodes are numbered as in
 * the job's plan.
 */
public interface OutputTracking {
  /**
   * Whether the node has output, and the host can tell when the rest of the job has processed it.
   * The host then collects the node's finalizers (the actions that acknowledge its input) with
   * {@link CheckpointCoordinator#takeSafeFinalizers}.
   */
  boolean isTracked(int node);

  /**
   * Whether the node has sent rows to a place where the host cannot tell when they have been
   * processed, so that the node's input can never be acknowledged.
   */
  boolean hasUntrackedOutput(int node);
}
