package io.streambox.beam.internal.job;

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
      return new JobFailedException(step.getMessage() + ": " + step.getCause(), step.getCause());
    }
    return new JobFailedException("The job failed: " + failure, failure);
  }

  @Override
  public String getMessage() {
    return message;
  }
}
