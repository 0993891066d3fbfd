package io.streambox.benchmarks.check;

/** A pipeline finished, but its output differs from the reference. */
public final class WrongOutputException extends RuntimeException {
  public WrongOutputException(String message) {
    super("WRONG OUTPUT: " + message);
  }
}
