package io.streambox.beam.internal.step;

import io.streambox.beam.internal.engine.Outcome;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.proto.Stored;
import java.io.IOException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Where a stage's elements come from. Thread-safe. */
public interface StageInput {
  /** One thread's way of running the stage's tasks. The caller finishes the last bundle. */
  interface Processor {
    Outcome process(Task task) throws Exception;
  }

  Processor newProcessor(StepContext context, BundleLimits bundles, Receiver first);

  /** Whether a task must end every so often, to report its watermark. */
  default boolean isUnboundedSource() {
    return false;
  }

  /** As a stage's. */
  default Stored.@Nullable SourcePosition position(Consumer<Runnable> finalizers)
      throws IOException {
    return null;
  }

  default void restore(Stored.SourcePosition position) {}

  /** Releases what the threads shared, once they have all stopped. */
  default void close() throws IOException {}
}
