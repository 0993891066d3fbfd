package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.BundleWriter;
import io.streambox.beam.internal.options.JobSettings;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;

/** The end of a stage: writes elements into bundles for one node of the plan. */
public final class RowSink {
  /** Small enough to be in cache still when the engine reads it. */
  private static final int MAX_SLAB_BYTES = 256 << 10;

  /** All threads' open slabs for one edge take at most this part of the budget. */
  private static final int BUDGET_DIVISOR = 32;

  private final RowFormat format;
  private final ClassCopy<Receiver> write = ClassCopy.ofReceiver(WriteRowsStep.class);

  public RowSink(RowFormat format) {
    this.format = format;
  }

  /** The step that sends to the node at {@code port}. */
  public StepFactory to(int port) {
    return new StepFactory() {
      @Override
      public Receiver create(StepContext context, List<Receiver> outputs) {
        Writer writer = newWriter(context, bundle -> context.stage().emit(port, bundle));
        context.register(writer);
        return writer.receiver();
      }

      @Override
      public boolean mayChangeInput() {
        return false;
      }
    };
  }

  public record Writer(Receiver receiver, BundleWriter bundles) implements Lifecycle {
    @Override
    public void finishBundle() {
      bundles.flush();
    }
  }

  public Writer newWriter(StepContext context, Consumer<ByteBuffer> destination) {
    JobSettings settings = context.stage().settings();
    long share = settings.memoryBytes() / BUDGET_DIVISOR / settings.threads();
    BundleWriter.Target target =
        new BundleWriter.Target() {
          @Override
          public ByteBuffer allocate(int bytes) {
            return context.stage().engine().allocate(bytes);
          }

          @Override
          public void send(ByteBuffer bundle) {
            destination.accept(bundle);
          }
        };
    BundleWriter bundles =
        new BundleWriter(target, format.spans(), (int) Math.min(share, MAX_SLAB_BYTES));
    return new Writer(write.newInstance(context, format, bundles), bundles);
  }
}
