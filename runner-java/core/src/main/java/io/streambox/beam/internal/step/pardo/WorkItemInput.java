package io.streambox.beam.internal.step.pardo;

import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.step.BundleLimits;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StageInput;
import io.streambox.beam.internal.step.StepContext;
import io.streambox.beam.internal.step.rowio.RowFormat;

/**
 * The input of a stage whose elements all go first to one stateful ParDo. Its tasks are lists of
 * work items.
 */
public final class WorkItemInput implements StageInput {
  private final RowFormat format;
  private final ClassCopy<Processor> loop = new ClassCopy<>(Processor.class, WorkItemLoop.class);

  public WorkItemInput(RowFormat format) {
    this.format = format;
  }

  @Override
  public Processor newProcessor(StepContext context, BundleLimits bundles, Receiver first) {
    return loop.newInstance(format, context.stage().engine(), bundles, first);
  }
}
