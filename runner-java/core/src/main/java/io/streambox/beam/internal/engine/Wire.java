package io.streambox.beam.internal.engine;

/**
 * Some windowed values in the wire encoding, end to end, as an SDK harness sends them. {@code
 * format} is the index of the plan's description of their coder.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and too large to copy.
public record Wire(int format, byte[] elements) {}
