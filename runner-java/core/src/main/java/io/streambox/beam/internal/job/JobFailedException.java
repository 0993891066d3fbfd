package io.streambox.beam.internal.job;

import io.streambox.beam.internal.fnapi.HarnessException;
import io.streambox.beam.internal.step.StepFailure;
import org.apache.beam.sdk.Pipeline;

/**
 * The exception that {@code waitUntilFinish} throws for a failed job. Its cause is what the step
 * threw, without StreamBox's wrappers.
 */
public final class JobFailedException extends Pipeline.PipelineExecutionException {
  private final String message;

  private JobFailedException(String message, Throwable cause) {
    super(cause);
    this.message = message;
  }

  public static JobFailedException of(Throwable failure) {
    if (failure instanceof StepFailure step && step.getCause() != null) {
      return new JobFailedException(
          step.getMessage() + ": " + describe(step.getCause()), step.getCause());
    }
    return new JobFailedException("The job failed: " + describe(failure), failure);
  }

  /**
   * A harness's report names the user's own exception, so the class that carries it is left out.
   */
  private static String describe(Throwable cause) {
    return String.valueOf(cause instanceof HarnessException ? cause.getMessage() : cause);
  }

  /** Whether the message says all that is known, so that a stack trace would only repeat it. */
  boolean hasWholeReport() {
    return getCause() instanceof HarnessException reported && reported.getCause() == null;
  }

  @Override
  public String getMessage() {
    return message;
  }
}
