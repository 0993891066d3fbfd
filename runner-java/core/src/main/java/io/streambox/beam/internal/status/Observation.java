package io.streambox.beam.internal.status;

import io.streambox.beam.internal.proto.EngineStatus;
import java.util.Map;

/**
 * A sample of one attempt's state at one moment.
 *
 * @param nanos when the sample was taken, by {@link System#nanoTime}
 * @param recordsRead how many records each source that Java reads has read, by node
 * @param stepsRunning the name of the step that each task of a compiled stage is running, by the
 *     task's id
 */
public record Observation(
    long nanos,
    EngineStatus engine,
    Map<Integer, Long> recordsRead,
    Map<Long, String> stepsRunning) {}
