package io.streambox.beam.internal.engine;

import org.jspecify.annotations.Nullable;

/** The engine refused a call, or the job failed inside it. */
public final class EngineException extends RuntimeException {
  // Native code calls this.
  public EngineException(String message) {
    super(message);
  }

  public EngineException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
