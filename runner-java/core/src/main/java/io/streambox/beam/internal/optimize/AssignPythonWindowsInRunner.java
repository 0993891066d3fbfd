package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.logical.Aggregate;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.GroupBy;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.Window;

/**
 * Has the runner assign fixed, sliding and session windows in place of Python, which needs longer
 * to assign a window than to send an element to the runner and read it back. That is done only for
 * elements that are about to be grouped, because only those are sure to be encodable.
 *
 * <p>A compiled stage assigns fixed and sliding windows quickly, so it keeps those that a combine
 * can be lifted in, and sends only accumulators.
 *
 * @param forcesFnApi whether {@code --streamboxStages=fnapi} is set, which turns this rule off
 */
record AssignPythonWindowsInRunner(boolean forcesFnApi) implements Rule {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return forcesFnApi
        ? plan
        : plan.map(
            Window.class, window -> applies(window, plan) ? window.outsideHarness() : window);
  }

  private static boolean applies(Window window, LogicalPlan plan) {
    Edge output = window.output();
    return window.portableFn().environment().isPython()
        && output.windowing().assigner() != null
        && window.input().type().encodesLike(output.type())
        && !plan.isSideInput(output)
        && plan.consumersOf(output).stream().allMatch(AssignPythonWindowsInRunner::canEncodeInput);
  }

  /**
   * Returns whether the consumer's input is sure to be encodable, and may leave the harness. A
   * lifted combine encodes only accumulators, so its inputs are sure to be encodable only if they
   * are numbers. A combine that the SDK has split stays in one stage with its window assignment, as
   * the SDK planned it.
   */
  private static boolean canEncodeInput(Operator consumer) {
    return consumer instanceof GroupBy
        || (consumer instanceof Aggregate combine
            && !combine.combiner().splitBySdk()
            && (combine.input().windowing().merges()
                || !combine.combiner().portableFn().environment().compilesStages())
            && combine.input().type().value().isNumber());
  }
}
