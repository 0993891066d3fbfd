package io.streambox.beam.internal.options;

import io.streambox.beam.internal.proto.Plan;
import org.apache.beam.sdk.options.ExperimentalOptions;
import org.apache.beam.sdk.options.PipelineOptions;

/**
 * The values of {@code --experiments} that turn off a feature of the scheduler, so that benchmarks
 * can measure its effect. The features are processing epochs out of order, and running urgent tasks
 * first.
 */
record DesignSwitches(PipelineOptions options) {
  Plan.Scheduling scheduling() {
    if (has("streambox_epochs_in_order")) {
      return Plan.Scheduling.EPOCHS_IN_ORDER;
    }
    return has("streambox_no_priority")
        ? Plan.Scheduling.NO_PRIORITY
        : Plan.Scheduling.URGENT_FIRST;
  }

  private boolean has(String experiment) {
    return ExperimentalOptions.hasExperiment(options, experiment);
  }
}
