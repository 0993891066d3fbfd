package io.streambox.beam.internal.engine;

/**
 * A window as the engine knows it.
 *
 * @param start only for an interval
 * @param bytes only for a custom window
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record EncodedWindow(int kind, long start, long maxTimestamp, byte[] bytes) {
  public static final int GLOBAL = 0;
  public static final int INTERVAL = 1;
  public static final int CUSTOM = 2;

  /** Each row is in the fixed or sliding windows that hold its timestamp. */
  public static final int BY_TIMESTAMP = 3;
}
