package io.streambox.beam.internal.engine;

/** Some windowed values, as an SDK harness encodes them, in one of the plan's wire formats. */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and too large to copy.
public record Wire(int format, byte[] elements) {}
