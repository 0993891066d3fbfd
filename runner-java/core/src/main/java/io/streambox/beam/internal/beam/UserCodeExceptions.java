package io.streambox.beam.internal.beam;

import org.apache.beam.sdk.util.UserCodeException;

/** Removes the wrapper that Beam's invokers put around an exception from user code. */
public final class UserCodeExceptions {
  private UserCodeExceptions() {}

  /** Returns what the user's code threw, or {@code thrown} itself if it is not such a wrapper. */
  public static Throwable unwrap(Throwable thrown) {
    Throwable cause = thrown;
    while (cause instanceof UserCodeException && cause.getCause() != null) {
      cause = cause.getCause();
    }
    return cause;
  }
}
