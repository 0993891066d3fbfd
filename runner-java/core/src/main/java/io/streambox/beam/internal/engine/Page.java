package io.streambox.beam.internal.engine;

/**
 * Some encoded values, end to end from {@code offset}.
 *
 * @param nextCursor where the next page is, or 0 if this is the last
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and too large to copy.
public record Page(byte[] bytes, int offset, int count, long nextCursor) {}
