/**
 * Transforms on {@link org.apache.beam.sdk.values.Row}s that StreamBox's engine runs natively. Each
 * also expands to plain Beam, so a pipeline that uses them still runs on other runners.
 */
package io.streambox.beam.transforms;
