package io.streambox.beam.internal.fragment;

import java.util.function.IntUnaryOperator;

/**
 * A subtask's place in a cluster.
 *
 * @param targets for each of its fragment's exchange outputs, how many subtasks read that
 * @param spillDirectory used unless the job names one
 */
public record SubtaskContext(
    int index,
    int keyGroupCount,
    int firstKeyGroup,
    int lastKeyGroup,
    IntUnaryOperator targets,
    long memoryBytes,
    String spillDirectory) {}
