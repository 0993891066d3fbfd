package io.streambox.beam.internal.host;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.lower.JobPlan;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.step.CoarseClock;

/**
 * What all the threads that serve one engine share. The host owns these objects, and closes them.
 *
 * @param plan the whole job's plan, even if the engine runs only a fragment of it
 */
public record HostContext(JobPlan plan, JobSettings settings, Engine engine, CoarseClock clock) {}
