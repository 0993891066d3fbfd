package io.streambox.beam.internal.status;

/**
 * Something that a job spends time on.
 *
 * @param kind {@code step}, {@code codec}, {@code harness} or {@code engine}
 * @param name the name of the step or codec, or for the last two kinds, of the node
 * @param detail the kind of the engine's node, and otherwise empty
 */
public record Activity(String kind, String name, String detail) {
  public static Activity step(String name) {
    return new Activity("step", name, "");
  }

  public static Activity codec(String name) {
    return new Activity("codec", name, "");
  }

  /** All the steps of a node's stage, which an SDK harness runs. */
  public static Activity harness(String node) {
    return new Activity("harness", node, "");
  }

  static Activity engine(String node, String kindOfNode) {
    return new Activity("engine", node, kindOfNode);
  }
}
