package io.streambox.benchmarks.source;

/**
 * The input of a workload. It has {@code records} in all, divided evenly among the workload's
 * streams.
 */
public record Input(long seed, long records, Timing timing) {}
