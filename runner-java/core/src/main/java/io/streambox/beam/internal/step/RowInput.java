package io.streambox.beam.internal.step;

/** Feeds a stage from the bundles that the engine gives it. */
public final class RowInput implements StageInput {
  private final RowFormat format;
  private final boolean grouped;
  private final ClassCopy<Processor> loop = new ClassCopy<>(Processor.class, ReadRowsLoop.class);

  private RowInput(RowFormat format, boolean grouped) {
    this.format = format;
    this.grouped = grouped;
  }

  public static RowInput of(RowFormat format) {
    return new RowInput(format, false);
  }

  /** Each row is a key and all of its values, and becomes a KV with a lazy Iterable. */
  public static RowInput ofGroups(RowFormat format) {
    return new RowInput(format, true);
  }

  @Override
  public Processor newProcessor(StepContext context, BundleLimits bundles, Receiver first) {
    return loop.newInstance(
        format,
        grouped ? new GroupDecoder(context.stage(), format.values()) : null,
        bundles,
        first);
  }
}
