package io.streambox.beam.internal.python.combiners;

/**
 * Says that only Python can be sure of a result, or of the error in its place. This may be thrown
 * for every key of a job, so it has no stack trace.
 */
@SuppressWarnings("serial") // It never leaves this package.
final class NeedsPythonException extends Exception {
  NeedsPythonException() {
    super(null, null, /* enableSuppression= */ false, /* writableStackTrace= */ false);
  }
}
