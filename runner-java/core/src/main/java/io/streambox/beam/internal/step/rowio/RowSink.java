package io.streambox.beam.internal.step.rowio;

import io.streambox.beam.internal.bundle.BundleWriter;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.step.Lifecycle;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepContext;
import io.streambox.beam.internal.step.StepFactory;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The end of a stage, which encodes elements into bundles of rows for one node of the plan.
 * Thread-safe.
 */
public final class RowSink {
  /**
   * This limit keeps a slab small enough to still be in the processor's cache when the engine reads
   * it.
   */
  private static final int MAX_SLAB_BYTES = 256 << 10;

  /**
   * Together, all threads' open slabs for one edge take at most the memory budget divided by this.
   */
  private static final int BUDGET_DIVISOR = 32;

  private final RowFormat format;
  private final @Nullable JoinSideTag tag;
  private final ClassCopy<Receiver> stepClass = Receiver.copyOf(WriteRowsStep.class);

  public RowSink(RowFormat format) {
    this(format, /* tag= */ null);
  }

  /**
   * With a tag, this writes one side of a join. The format's codecs of keys and of values are then
   * both given the whole element, and each value starts with the tag.
   */
  public RowSink(RowFormat format, @Nullable JoinSideTag tag) {
    this.format = format;
    this.tag = tag;
  }

  /**
   * Returns the step that emits bundles of rows through the stage's output numbered {@code port}.
   */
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

  /**
   * Returns a step like that of {@link #to}, which is faster for long Strings. The format's rows
   * must have no keys, and its values must be Strings in their usual encoding.
   */
  public StepFactory stringsTo(int port) {
    return new StepFactory() {
      @Override
      public Receiver create(StepContext context, List<Receiver> outputs) {
        Writer rows = newWriter(context, bundle -> context.stage().emit(port, bundle));
        WriteStringsStep step = new WriteStringsStep(context, format.spans(), rows);
        context.register(step);
        return step;
      }

      @Override
      public boolean mayChangeInput() {
        return false;
      }
    };
  }

  /**
   * One thread's writer. Elements go to {@code receiver}, and finishing the DoFn bundle sends the
   * rows that are buffered.
   */
  public record Writer(Receiver receiver, BundleWriter bundles) implements Lifecycle {
    @Override
    public void finishBundle() {
      bundles.flush();
    }
  }

  /**
   * Returns a writer that gives each bundle of rows to {@code destination}, which takes over the
   * bundle's memory.
   */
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
    return new Writer(stepClass.newInstance(context, format, tag, bundles), bundles);
  }
}
