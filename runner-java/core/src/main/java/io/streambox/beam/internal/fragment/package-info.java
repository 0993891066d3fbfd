/**
 * The Flink host, without Flink's classes: cuts a plan into fragments, and runs each as the
 * subtasks of an operator.
 */
@Internal
package io.streambox.beam.internal.fragment;

import org.apache.beam.sdk.annotations.Internal;
