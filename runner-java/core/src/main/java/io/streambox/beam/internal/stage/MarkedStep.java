package io.streambox.beam.internal.stage;

import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.profile.MarkedThread;
import io.streambox.beam.internal.step.Receiver;
import org.jspecify.annotations.Nullable;

/**
 * Passes each element to a step, and marks the thread as being in that step meanwhile.
 *
 * <p>This class is a template for {@link ClassCopy#visible}, so it may use only what is public.
 */
final class MarkedStep implements Receiver {
  private final int id;
  private final Receiver step;

  MarkedStep(int id, Receiver step) {
    this.id = id;
    this.step = step;
  }

  @Override
  public void accept(@Nullable Object value, long timestamp, Metadata metadata) {
    int outer = MarkedThread.enter(id);
    step.accept(value, timestamp, metadata);
    MarkedThread.restore(outer);
  }

  @Override
  public boolean mayChangeInput() {
    return step.mayChangeInput();
  }
}
