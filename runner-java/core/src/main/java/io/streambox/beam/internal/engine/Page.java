package io.streambox.beam.internal.engine;

/**
 * Some encoded values, end to end from {@code offset}.
 *
 * @param handle names all of the values until the task completes, if there are more
 * @param nextCursor where the next page is, or 0 if this is the last
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and too large to copy.
public record Page(byte[] bytes, int offset, int count, int handle, long nextCursor) {
  public static Page only(byte[] bytes, int offset, int count) {
    return new Page(bytes, offset, count, 0, 0);
  }

  public boolean isLast() {
    return nextCursor == 0;
  }
}
