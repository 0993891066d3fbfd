package io.streambox.beam.internal.step;

/** Feeds a stage whose one first step is a stateful ParDo. */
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
