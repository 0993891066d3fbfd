package io.streambox.beam.internal.fragment;

import java.io.Serializable;
import java.util.List;

/**
 * The part of a plan that one of a cluster's operators runs. Nodes have their numbers in the whole
 * plan. Only its first node, the head, and the head's views have state or take rows from outside.
 *
 * @param id the same in an edited pipeline, as long as the head keeps its name
 * @param nodes the head, and the stages that follow it with no exchange
 * @param exchangeInputs its inputs: those of the views, and then the head's if it has any
 * @param exchangeOutputs the nodes of other fragments that it sends rows to
 */
public record Fragment(
    String id,
    String name,
    Kind kind,
    List<Integer> nodes,
    List<Integer> views,
    List<ExchangeInput> exchangeInputs,
    List<Integer> exchangeOutputs)
    implements Serializable {

  /** What its head is. All but the last have work besides what their inputs bring. */
  public enum Kind {
    SOURCE,
    /** A {@code TestStream}, each of whose events must leave before the next is played. */
    TEST_STREAM,
    /** {@code StreamIO}, which listens at one address, and so has one subtask. */
    NATIVE_SOURCE,
    /** A splittable DoFn, or a step that waits for checkpoints, or one that has no input. */
    SELF_DRIVEN,
    INPUT_DRIVEN;

    public boolean isSource() {
      return this == SOURCE || this == TEST_STREAM || this == NATIVE_SOURCE;
    }
  }

  /**
   * The rows for one node.
   *
   * @param producers the heads of the fragments that send them
   * @param isBroadcast otherwise each exchange buffer names its subtask
   */
  public record ExchangeInput(int node, List<Integer> producers, boolean isBroadcast)
      implements Serializable {}

  public int head() {
    return nodes.get(0);
  }
}
