package io.streambox.beam.internal.logical;

/**
 * Passes elements on unchanged but for their coder. At least one of the two coders is foreign to
 * Java, so this runs in a harness of the output's {@link Edge#coderEnvironment}.
 */
public record Recode(String name, Edge input, Edge output) implements Operator.Unary {}
