package io.streambox.beam.internal.engine;

/**
 * One page of a sequence of encoded values that may be too large to read at once. The page's values
 * lie end to end in {@code bytes}, from {@code offset}.
 *
 * @param count how many values the page has
 * @param handle identifies the whole sequence until the task completes, if there are more pages
 * @param nextCursor where the next page is, or 0 if this is the last
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and too large to copy.
public record Page(byte[] bytes, int offset, int count, int handle, long nextCursor) {
  /** Returns the page of a sequence that has no other page. */
  public static Page only(byte[] bytes, int offset, int count) {
    return new Page(bytes, offset, count, 0, 0);
  }

  public boolean isLast() {
    return nextCursor == 0;
  }
}
