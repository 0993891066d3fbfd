package io.streambox.beam.internal.stage;

import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.profile.MarkedThread;
import io.streambox.beam.internal.profile.Profiling;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepContext;
import io.streambox.beam.internal.step.StepFactory;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Creates the threads' instances of one step so that a profile can tell it from the others. Its
 * classes are named after it, and it is called through a {@link MarkedStep} if the process was
 * being profiled when the job was planned. Thread-safe.
 */
public final class StepCreator {
  private final StepFactory factory;
  private final @Nullable ClassCopy<Receiver> marked;

  public StepCreator(String name, StepFactory factory) {
    this.factory = factory;
    this.marked =
        Profiling.wantsMarks() ? ClassCopy.visible(Receiver.class, MarkedStep.class, name) : null;
  }

  /** Does what {@link StepFactory#create} does. */
  Receiver create(StepContext context, List<Receiver> outputs) throws Exception {
    int outer = MarkedThread.enter(context.id);
    Receiver step = ClassCopy.nameAfter(context.name, () -> factory.create(context, outputs));
    MarkedThread.restore(outer);
    // A step that hands out the receiver of its output, as Flatten does, takes no time.
    return marked == null || outputs.contains(step) || step.isPartOfInput()
        ? step
        : marked.newInstance(context.id, step);
  }
}
