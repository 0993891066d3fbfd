package io.streambox.beam.internal.step.window;

import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.step.Receiver;
import java.util.function.UnaryOperator;

/** Wraps a receiver so that it gets each element once for each of the element's windows. */
public final class ExplodeWindows {
  private ExplodeWindows() {}

  /**
   * Returns a function that wraps a receiver. Create one for each step of the job, and share it
   * among the threads: each function has its own copy of {@link ExplodeWindowsStep}, which the JIT
   * profiles separately.
   */
  public static UnaryOperator<Receiver> newSite() {
    ClassCopy<Receiver> explode = Receiver.copyOf(ExplodeWindowsStep.class);
    return next -> explode.newInstance(next);
  }
}
