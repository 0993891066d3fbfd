package io.streambox.beam.internal.step.window;

import io.streambox.beam.internal.step.ClassCopy;
import io.streambox.beam.internal.step.Receiver;
import java.util.function.UnaryOperator;

/** Puts an {@link ExplodeWindowsStep} in front of a receiver. */
public final class ExplodeWindows {
  private ExplodeWindows() {}

  /**
   * Returns a function that wraps a receiver. Create one for each step of the job, and share it
   * among the threads.
   */
  public static UnaryOperator<Receiver> newSite() {
    ClassCopy<Receiver> explode = ClassCopy.ofReceiver(ExplodeWindowsStep.class);
    return next -> explode.newInstance(next);
  }
}
