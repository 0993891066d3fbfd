package io.streambox.beam.internal.codec;

/** Says why a coder gets no codec of its own, and so is used as it is. */
public final class UnsupportedTypeException extends Exception {
  public UnsupportedTypeException(String reason) {
    super(reason);
  }
}
