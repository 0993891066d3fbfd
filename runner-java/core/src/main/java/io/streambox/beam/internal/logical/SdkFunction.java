package io.streambox.beam.internal.logical;

/**
 * A function of the user's, in the form in which an SDK harness can run it.
 *
 * @param userClass the class that shows in a stack trace through the function, or empty if unknown
 */
public record SdkFunction(Environment environment, String userClass, SdkPayload payload) {}
