package io.streambox.beam.internal.logical;

import io.streambox.beam.internal.step.StepFactory;

/**
 * A step of the runner's own, which always runs as compiled Java.
 *
 * @param detail what {@code --streamboxExplain} prints about the step
 */
public record HostStep(String name, String detail, StepFactory step, Edge input, Edge output)
    implements Operator.Unary {}
