package io.streambox.beam.internal.status;

import io.streambox.beam.internal.beam.job.JobMetrics;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.beam.sdk.metrics.MetricQueryResults;
import org.apache.beam.sdk.metrics.MetricResult;

/**
 * A Beam metric's attempted value.
 *
 * @param values the metric's numbers by their names, such as "sum"; a counter or a gauge has only
 *     {@link #VALUE}
 */
public record UserMetric(
    String step, String namespace, String name, String kind, Map<String, Long> values) {
  public static final String VALUE = "value";

  public static List<UserMetric> listOf(MetricQueryResults results) {
    List<UserMetric> all = new ArrayList<>();
    add(all, "counter", results.getCounters(), count -> Map.of(VALUE, count));
    add(all, "gauge", results.getGauges(), gauge -> Map.of(VALUE, gauge.getValue()));
    add(
        all,
        "distribution",
        results.getDistributions(),
        each ->
            each.getCount() == 0
                ? Map.of("count", 0L)
                : Map.of(
                    "count", each.getCount(),
                    "sum", each.getSum(),
                    "min", each.getMin(),
                    "max", each.getMax()));
    add(all, "set", results.getStringSets(), set -> sizeOf(set.getStringSet().size()));
    add(all, "trie", results.getBoundedTries(), trie -> sizeOf(trie.getResult().size()));
    add(all, "histogram", JobMetrics.histogramCounts(results), count -> Map.of("count", count));
    all.sort(
        Comparator.comparing(UserMetric::step)
            .thenComparing(UserMetric::namespace)
            .thenComparing(UserMetric::name));
    return all;
  }

  private static Map<String, Long> sizeOf(long size) {
    return Map.of("size", size);
  }

  private static <T> void add(
      List<UserMetric> all,
      String kind,
      Iterable<MetricResult<T>> results,
      Function<T, Map<String, Long>> numbers) {
    for (MetricResult<T> result : results) {
      all.add(
          new UserMetric(
              Objects.toString(result.getKey().stepName(), ""),
              result.getName().getNamespace(),
              result.getName().getName(),
              kind,
              new TreeMap<>(numbers.apply(result.getAttempted()))));
    }
  }
}
