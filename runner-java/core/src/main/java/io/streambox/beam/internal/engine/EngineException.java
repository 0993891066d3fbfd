package io.streambox.beam.internal.engine;

import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** The engine refused a call, or the job failed inside it. */
public final class EngineException extends RuntimeException {
  private boolean isWorkerAway;

  public EngineException(String message) {
    super(message);
  }

  @SuppressWarnings("UnusedMethod") // Native code calls this.
  private EngineException(byte[] utf8) {
    super(new String(utf8, StandardCharsets.UTF_8));
  }

  public EngineException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }

  /** Makes an exception for a worker that cannot be reached, and may come back. */
  public static EngineException workerAway(String message, Throwable cause) {
    EngineException away = new EngineException(message, cause);
    away.isWorkerAway = true;
    return away;
  }

  public boolean isWorkerAway() {
    return isWorkerAway;
  }

  /** Returns the same failure, with the stack of the calling thread. */
  public EngineException copy() {
    EngineException copy = new EngineException(String.valueOf(getMessage()), getCause());
    copy.isWorkerAway = isWorkerAway;
    return copy;
  }
}
