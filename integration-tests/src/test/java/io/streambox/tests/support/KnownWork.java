package io.streambox.tests.support;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.AtomicCoder;
import org.apache.beam.sdk.coders.BigEndianLongCoder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.TypeDescriptor;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Duration;

/**
 * A program whose steps and coder do arithmetic in known proportions: 45% in ParseJson, 10% in
 * Enrich, 30% in OrderCoder and 15% in Total. The arithmetic is in counted loops with no call or
 * allocation, which is what a sampler that relies on safepoints cannot see.
 */
public final class KnownWork {
  private static final int ROUNDS_PER_PERCENT = 40;

  private KnownWork() {}

  private static long work(long seed, int percent) {
    long mixed = seed;
    for (int i = 0; i < percent * ROUNDS_PER_PERCENT; i++) {
      mixed = (mixed ^ (mixed >>> 29)) * 0x9E3779B97F4A7C15L;
    }
    return mixed;
  }

  private record Order(long id) {}

  private static final class OrderCoder extends AtomicCoder<Order> {
    @Override
    public void encode(Order order, OutputStream out) throws IOException {
      BigEndianLongCoder.of().encode(work(order.id(), 10), out);
    }

    @Override
    public Order decode(InputStream in) throws IOException {
      return new Order(work(BigEndianLongCoder.of().decode(in), 20));
    }
  }

  /** Works both before and after the steps downstream have run. */
  private static final class ParseFn extends DoFn<Long, Long> {
    private long checksum;

    @ProcessElement
    public void process(@Element Long number, OutputReceiver<Long> out) {
      out.output(work(number + checksum, 25));
      checksum = work(number, 20);
    }
  }

  /** The orders are decoded inside this step, as it iterates over them. */
  private static long total(KV<Long, Iterable<Order>> group) {
    long total = 0;
    for (Order order : group.getValue()) {
      total += work(order.id(), 15);
    }
    return total;
  }

  /** Takes the number of records, or -1 for an endless stream, and then the job's flags. */
  public static void main(String[] arguments) {
    Pipeline pipeline = Runs.pipeline(Arrays.copyOfRange(arguments, 1, arguments.length));
    pipeline
        .apply("Numbers", GenerateSequence.from(0).to(Long.parseLong(arguments[0])))
        .apply("ParseJson", ParDo.of(new ParseFn()))
        .apply(
            "Enrich",
            MapElements.into(
                    TypeDescriptors.kvs(TypeDescriptors.longs(), TypeDescriptor.of(Order.class)))
                .via((Long id) -> KV.of(id & 255, new Order(work(id, 10)))))
        .setCoder(KvCoder.of(VarLongCoder.of(), new OrderCoder()))
        .apply(Window.into(FixedWindows.of(Duration.millis(50))))
        .apply("ByCustomer", GroupByKey.create())
        .apply("Total", MapElements.into(TypeDescriptors.longs()).via(KnownWork::total));
    pipeline.run().waitUntilFinish();
  }
}
