package io.streambox.beam.internal.fragment;

import java.util.function.IntUnaryOperator;

/**
 * What Flink has assigned to one subtask.
 *
 * @param targets gives the number of subtasks that read each of the fragment's exchange outputs
 * @param spillDirectory where to spill, unless the job's flags name a directory
 */
public record SubtaskContext(
    int index,
    int keyGroupCount,
    int firstKeyGroup,
    int lastKeyGroup,
    IntUnaryOperator targets,
    long memoryBytes,
    String spillDirectory) {}
