package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.beam.metrics.ThreadMetrics;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.beam.model.pipeline.v1.MetricsApi;
import org.apache.beam.runners.core.metrics.MonitoringInfoConstants;
import org.apache.beam.runners.core.metrics.MonitoringInfoEncodings;

/** Reads the monitoring infos that a harness reports for a Beam bundle. */
final class HarnessMetrics {
  private static final String USER_URN_PREFIX = "beam:metric:user:";
  private static final Set<String> OVERHEAD_URNS =
      Set.of(
          MonitoringInfoConstants.Urns.START_BUNDLE_MSECS,
          MonitoringInfoConstants.Urns.FINISH_BUNDLE_MSECS);

  private HarnessMetrics() {}

  /**
   * Passes the user's metrics to {@code target}, step by step. {@code isFinal} is false for a
   * progress report on a bundle that is still running.
   */
  static void report(
      List<MetricsApi.MonitoringInfo> metrics,
      boolean isFinal,
      StageDescription stage,
      ThreadMetrics target) {
    metrics.stream()
        .filter(metric -> metric.getUrn().startsWith(USER_URN_PREFIX))
        .collect(
            Collectors.groupingBy(
                metric -> metric.getLabelsOrDefault(MonitoringInfoConstants.Labels.PTRANSFORM, "")))
        .forEach(
            (transform, stepMetrics) -> {
              StageDescription.Step step = stage.steps().get(transform);
              if (step != null) {
                target.report(step.id(), stepMetrics, isFinal);
              }
            });
  }

  /**
   * Returns how long the DoFns took to start and finish the bundle, which the harness finds by
   * sampling.
   */
  static long overheadMillis(List<MetricsApi.MonitoringInfo> metrics) {
    return metrics.stream()
        .filter(metric -> OVERHEAD_URNS.contains(metric.getUrn()))
        .mapToLong(metric -> MonitoringInfoEncodings.decodeInt64Counter(metric.getPayload()))
        .sum();
  }
}
