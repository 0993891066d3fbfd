package io.streambox.beam.internal.fragment;

import java.util.function.IntUnaryOperator;

/**
 * What Flink has assigned to one subtask.
 *
 * @param index the subtask's index among those of its operator
 * @param lastKeyGroup the last of the subtask's key groups, inclusive
 * @param targets given a node that this fragment sends rows to, numbered as in the job's plan,
 *     returns how many subtasks run that node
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
