package io.streambox.beam.internal.step;

/** Feeds a stage whose one first step is a stateful ParDo. */
public final class WorkItemInput implements StageInput {
  private final RowFormat format;
  private final ClassCopy<Feeder> loop = new ClassCopy<>(Feeder.class, WorkItemLoop.class);

  public WorkItemInput(RowFormat format) {
    this.format = format;
  }

  @Override
  public Feeder newFeeder(StepContext context, BundleLimits bundles, Receiver first) {
    return loop.newInstance(format, context.stage().engine(), bundles, first);
  }
}
