package io.streambox.beam.internal.engine;

/**
 * A window, in the form in which the engine identifies it.
 *
 * @param start the start of an {@link #INTERVAL} window, and otherwise unused
 * @param bytes the encoding of a {@link #CUSTOM} window, and otherwise unused
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record EncodedWindow(int kind, long start, long maxTimestamp, byte[] bytes) {
  public static final int GLOBAL = 0;
  public static final int INTERVAL = 1;
  public static final int CUSTOM = 2;

  /**
   * The kind for rows with no explicit window: each is in the fixed or sliding windows that hold
   * its timestamp.
   */
  public static final int BY_TIMESTAMP = 3;
}
