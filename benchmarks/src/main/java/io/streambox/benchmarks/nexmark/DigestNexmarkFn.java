package io.streambox.benchmarks.nexmark;

import com.fasterxml.jackson.databind.JsonNode;
import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Probe;
import io.streambox.benchmarks.source.SplitMix;
import java.util.Set;
import org.apache.beam.sdk.nexmark.NexmarkUtils;
import org.apache.beam.sdk.nexmark.model.BidsPerSession;
import org.apache.beam.sdk.nexmark.model.KnownSize;
import org.apache.beam.sdk.transforms.DoFn;

/** Sums each bundle of a query's results into a count and a checksum, for a {@link Probe}. */
final class DigestNexmarkFn extends DoFn<KnownSize, Void> {
  private final Probe probe;
  private final boolean usesProcessingTime;
  private long results;
  private long checksum;

  DigestNexmarkFn(Probe probe, boolean usesProcessingTime) {
    this.probe = probe;
    this.usesProcessingTime = usesProcessingTime;
  }

  @ProcessElement
  public void process(@Element KnownSize result) {
    if (result instanceof BidsPerSession) {
      JsonNode fields = NexmarkUtils.MAPPER.valueToTree(result);
      long bidder = fields.get("personId").asLong();
      long bids = fields.get("bidsPerSession").asLong();
      if (usesProcessingTime) {
        // Processing time splits a bidder's bids among windows differently in each run. Each bid
        // therefore counts as one result, so that only the bidder's total matters.
        add(bidder, bids);
      } else {
        add(SplitMix.at(bidder, bids), 1);
      }
    } else {
      add(result.hashCode(), 1);
    }
  }

  private void add(long hash, long copies) {
    results += copies;
    checksum += copies * SplitMix.at(hash, 0);
  }

  @FinishBundle
  public void finishBundle() {
    if (results > 0) {
      probe.onResults(new Digest(results, checksum), Set.of());
    }
    results = checksum = 0;
  }
}
