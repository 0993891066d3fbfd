package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.logical.Aggregate;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.GroupBy;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.Window;

/**
 * Takes the assignment of standard windows away from Python, which needs longer to assign a window
 * than to send an element to the runner and read it back. That is done only for elements that are
 * about to be grouped, because only those are sure to be encodable.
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
   * A lifted combine encodes only accumulators, so its inputs are safe only if they are numbers. A
   * combine that the SDK has split stays in one stage with its windows, as the SDK planned it.
   */
  private static boolean canEncodeInput(Operator consumer) {
    return consumer instanceof GroupBy
        || (consumer instanceof Aggregate combine
            && !combine.combiner().splitBySdk()
            && combine.input().type().value().isNumber());
  }
}
