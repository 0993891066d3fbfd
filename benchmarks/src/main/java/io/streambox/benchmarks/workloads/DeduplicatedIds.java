package io.streambox.benchmarks.workloads;

import static org.apache.beam.sdk.values.TypeDescriptors.kvs;
import static org.apache.beam.sdk.values.TypeDescriptors.longs;
import static org.apache.beam.sdk.values.TypeDescriptors.strings;

import io.streambox.benchmarks.check.Digest;
import io.streambox.benchmarks.check.Reference;
import io.streambox.benchmarks.source.GeneratedStream;
import io.streambox.benchmarks.source.SplitMix;
import io.streambox.benchmarks.source.Timing;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.transforms.Deduplicate;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;
import org.joda.time.Instant;

/**
 * Beam's {@link Deduplicate} of string ids in the global window. Each id is new, so it costs a
 * state cell and a timer, which clears the cell a second of event time later.
 */
final class DeduplicatedIds extends OrderWorkload<String> {
  private static final int REPEATED_PERCENT = 10;

  DeduplicatedIds() {
    super("deduplicate");
  }

  @Override
  PCollection<KV<String, Long>> query(PCollection<Long> bits) {
    return bits.apply("Deliver", ParDo.of(new DeliverAtLeastOnceFn()))
        .apply(
            Deduplicate.<String>values()
                .withTimeDomain(TimeDomain.EVENT_TIME)
                .withDuration(Duration.standardSeconds(1)))
        .apply(Window.into(ONE_SECOND))
        .apply("Result", MapElements.into(kvs(strings(), longs())).via(id -> KV.of(id, 1L)));
  }

  /** No two records of a stream have the same random bits, so no two have the same id. */
  private static String idOf(long random) {
    return "order-" + Long.toHexString(random);
  }

  /**
   * Outputs some ids twice. The copy follows at once, because a runner may start an id's second
   * from its own watermark, however far that lags, and so may rightly let a later copy through. The
   * stream's first second has no copies. There is no watermark yet when it begins, so the first one
   * clears the ids that have been seen, and may come between two copies.
   */
  static final class DeliverAtLeastOnceFn extends DoFn<Long, String> {
    @ProcessElement
    public void process(@Element Long random, @Timestamp Instant time, OutputReceiver<String> out) {
      String id = idOf(random);
      out.output(id);
      if (time.getMillis() >= Timing.START_MILLIS + Timing.WINDOW_MILLIS
          && SplitMix.below(100, random) < REPEATED_PERCENT) {
        out.output(id);
      }
    }
  }

  @Override
  Digest reference(GeneratedStream<Long> stream) {
    return Reference.<Long, String>overFixedWindows(
        stream, (records, results) -> records.forEach(random -> results.accept(idOf(random), 1)));
  }
}
