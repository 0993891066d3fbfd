package io.streambox.benchmarks.check;

import java.util.HashSet;
import java.util.Set;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.values.KV;

/**
 * The last step of every workload. It sums each bundle's results into a count and a checksum, and
 * reports those to a {@link Probe}, with the windows that had results, so that the probe can time
 * them.
 */
public final class DigestResultsFn<K> extends DoFn<KV<K, Long>, Void> {
  private final Probe probe;
  private final boolean hasPartialSums;
  private transient Digest.Builder digest;
  private transient Set<Long> windowEndsMillis;
  private transient long lastWindowEndMillis;

  /** If {@code hasPartialSums}, only the sum of the results of each window and key is checked. */
  @SuppressWarnings("NullAway.Init") // Beam calls startBundle before anything else.
  public DigestResultsFn(Probe probe, boolean hasPartialSums) {
    this.probe = probe;
    this.hasPartialSums = hasPartialSums;
  }

  @StartBundle
  public void startBundle() {
    digest = new Digest.Builder();
    windowEndsMillis = new HashSet<>();
    lastWindowEndMillis = Long.MIN_VALUE;
  }

  @ProcessElement
  public void process(@Element KV<K, Long> result, IntervalWindow window) {
    long startMillis = window.start().getMillis();
    long endMillis = window.end().getMillis();
    if (hasPartialSums) {
      digest.addPartialSum(startMillis, endMillis, result.getKey(), result.getValue());
    } else {
      digest.add(startMillis, endMillis, result.getKey(), result.getValue());
    }
    if (endMillis != lastWindowEndMillis) {
      lastWindowEndMillis = endMillis;
      windowEndsMillis.add(endMillis);
    }
  }

  @FinishBundle
  public void finishBundle() {
    if (!windowEndsMillis.isEmpty()) {
      probe.onResults(digest.build(), windowEndsMillis);
    }
  }
}
