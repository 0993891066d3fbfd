package io.streambox.beam.internal.fnapi;

/** An SDK harness reported an error, died or never started. */
public final class HarnessException extends RuntimeException {
  HarnessException(String message) {
    super(message);
  }

  HarnessException(String message, Throwable cause) {
    super(message, cause);
  }
}
