package io.streambox.benchmarks.workloads;

import io.streambox.benchmarks.source.RecordGenerator;
import io.streambox.benchmarks.source.SplitMix;
import org.apache.beam.sdk.coders.Coder;

/** Events spread evenly over the ads and the event types. */
record AdEventGenerator(int ads) implements RecordGenerator<AdEvent> {
  @Override
  public AdEvent generate(long random, long eventTimeMillis) {
    // The ad and the event type come from separate bits. The other fields share bits, but no query
    // reads them.
    return new AdEvent(
        /* userId= */ random >>> 8,
        /* pageId= */ random >>> 40,
        /* adId= */ SplitMix.below(ads, random),
        /* adType= */ SplitMix.below(AdEvent.AD_TYPES, random >>> 16),
        /* eventType= */ SplitMix.below(AdEvent.EVENT_TYPES, random >>> 32),
        eventTimeMillis,
        /* ipAddress= */ (int) (random >>> 24));
  }

  @Override
  public Coder<AdEvent> coder() {
    return new AdEventCoder();
  }
}
