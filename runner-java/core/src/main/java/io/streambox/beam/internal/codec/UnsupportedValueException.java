package io.streambox.beam.internal.codec;

import com.google.common.base.Throwables;

/**
 * Tells a {@link FallbackCodec} to hand the current value to its coder. It is an expected outcome,
 * so there is only one such exception, and it has no stack trace.
 */
final class UnsupportedValueException extends RuntimeException {
  @SuppressWarnings("StaticAssignmentOfThrowable") // It has no stack trace and no mutable state.
  private static final UnsupportedValueException INSTANCE = new UnsupportedValueException();

  private UnsupportedValueException() {
    super("only the coder can handle this value", null, false, false);
  }

  static UnsupportedValueException get() {
    return INSTANCE;
  }

  static void unless(boolean isSupported) {
    if (!isSupported) {
      throw INSTANCE;
    }
  }

  /**
   * Returns the exception to throw in place of one from a user's class. The coder will meet that
   * same failure, and report it in its own way. An Error is thrown as it is.
   */
  static UnsupportedValueException instead(Throwable failure) {
    Throwables.throwIfInstanceOf(failure, Error.class);
    return get();
  }
}
