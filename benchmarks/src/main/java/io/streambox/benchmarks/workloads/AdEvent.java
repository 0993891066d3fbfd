package io.streambox.benchmarks.workloads;

/** The Yahoo Streaming Benchmark's seven columns, as numbers rather than JSON. */
public record AdEvent(
    long userId,
    long pageId,
    long adId,
    int adType,
    int eventType,
    long eventTimeMillis,
    int ipAddress) {
  static final int AD_TYPES = 5;

  /** View, click and purchase. */
  static final int EVENT_TYPES = 3;

  static final int VIEW = 0;
}
