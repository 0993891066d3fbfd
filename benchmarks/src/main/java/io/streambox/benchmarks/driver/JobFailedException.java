package io.streambox.benchmarks.driver;

/** A job's JVM could not start, failed or hung. */
final class JobFailedException extends RuntimeException {
  JobFailedException(String message) {
    super(message);
  }

  JobFailedException(String message, Throwable cause) {
    super(message + ": " + cause, cause);
  }
}
