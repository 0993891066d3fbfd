package io.streambox.beam.internal.engine;

/** The engine refused a call, or the job failed inside it. */
public final class EngineException extends RuntimeException {
  // Native code calls this.
  public EngineException(String message) {
    super(message);
  }

  EngineException(String message, Throwable cause) {
    super(message, cause);
  }
}
