package io.streambox.beam.internal.fragment;

import java.io.Serializable;
import java.util.List;

/**
 * The part of a plan that one Flink operator runs. Nodes are numbered as in the job's plan. Only
 * the fragment's first node, its head, and the head's side-input views have state or take rows from
 * other fragments.
 *
 * @param id the operator's uid, which stays the same in an edited pipeline as long as the head
 *     keeps its name
 * @param nodes the head, and the stages that follow it within the same subtask
 * @param views the nodes that hold the head's side inputs
 * @param exchangeInputs the inputs from other fragments: those of the views, and then the head's if
 *     it has any
 * @param exchangeOutputs the nodes of other fragments that this fragment sends rows to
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

  /**
   * What kind of node the head is. All but {@link #INPUT_DRIVEN} have work to do besides what their
   * inputs bring.
   */
  public enum Kind {
    SOURCE,
    /**
     * A {@code TestStream}, each of whose events must be sent downstream before the next is played.
     */
    TEST_STREAM,
    /** {@code StreamIO}, which listens at one address, and so has one subtask. */
    NATIVE_SOURCE,
    /**
     * A splittable DoFn, a step that requires stable input and so waits for checkpoints, or a step
     * that has no input.
     */
    SELF_DRIVEN,
    INPUT_DRIVEN;

    public boolean isSource() {
      return this == SOURCE || this == TEST_STREAM || this == NATIVE_SOURCE;
    }
  }

  /**
   * The rows that other fragments send to one node.
   *
   * @param producers the heads of the fragments that send them
   * @param isBroadcast whether every subtask gets every row; otherwise each exchange buffer names
   *     its subtask
   */
  public record ExchangeInput(int node, List<Integer> producers, boolean isBroadcast)
      implements Serializable {}

  public int head() {
    return nodes.get(0);
  }
}
