package io.streambox.beam.internal.step;

import java.util.List;

/** Carries what a step threw, unchanged, up through the steps that called it. */
public final class StepFailure extends RuntimeException {
  private final String step;

  public StepFailure(String step, Throwable cause) {
    this("Step '" + step + "' failed", step, cause);
  }

  private StepFailure(String message, String step, Throwable cause) {
    super(message, cause, /* enableSuppression= */ false, /* writableStackTrace= */ false);
    this.step = step;
  }

  /** Returns the failure of a stage, for which any of its steps may be to blame. */
  public static StepFailure ofStage(String stage, List<String> steps, Throwable cause) {
    return new StepFailure(
        "The stage that runs '" + String.join("', '", steps) + "' failed", stage, cause);
  }

  public String step() {
    return step;
  }
}
