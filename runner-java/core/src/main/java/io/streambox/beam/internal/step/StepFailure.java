package io.streambox.beam.internal.step;

/** Carries what a step threw, unchanged, up through the steps that called it. */
public final class StepFailure extends RuntimeException {
  private final String step;

  public StepFailure(String step, Throwable cause) {
    super(
        "Step '" + step + "' failed",
        cause,
        /* enableSuppression= */ false,
        /* writableStackTrace= */ false);
    this.step = step;
  }

  public String step() {
    return step;
  }
}
