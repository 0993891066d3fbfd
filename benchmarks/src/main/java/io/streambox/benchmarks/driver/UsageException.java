package io.streambox.benchmarks.driver;

/** The command line is wrong. */
final class UsageException extends RuntimeException {
  UsageException(String message) {
    super(message);
  }
}
