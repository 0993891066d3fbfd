package io.streambox.tests.plans;

import java.util.List;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.joda.time.Duration;

/** The sources, windows and sink that the planned pipelines share. No pipeline is ever run. */
final class Steps {
  static final Schema SALE =
      Schema.builder()
          .addStringField("shop")
          .addInt64Field("amount")
          .addInt32Field("items")
          .addDoubleField("price")
          .addDateTimeField("sold")
          .build();
  static final Schema SHOP = Schema.builder().addStringField("shop").addStringField("town").build();
  static final List<Row> SHOPS = List.of(Row.withSchema(SHOP).addValues("a", "Oslo").build());

  private static final Duration SECOND = Duration.standardSeconds(1);

  private Steps() {}

  static PCollection<Row> streamedSales(Pipeline pipeline) {
    return pipeline.apply("Sales", TestStream.create(SALE).advanceWatermarkToInfinity());
  }

  static PCollection<Row> boundedSales(Pipeline pipeline) {
    return pipeline.apply("Sales", Create.empty(SALE));
  }

  static PCollection<Row> shops(Pipeline pipeline) {
    return pipeline.apply("Shops", Create.of(SHOPS).withRowSchema(SHOP));
  }

  static <T> Window<T> fixed() {
    return Window.into(FixedWindows.of(SECOND));
  }

  static <T> Window<T> sliding() {
    return Window.into(SlidingWindows.of(SECOND.multipliedBy(3)).every(SECOND));
  }

  static <T> Window<T> sessions() {
    return Window.into(Sessions.withGapDuration(SECOND));
  }

  static <T> Window<T> triggered() {
    return Steps.<T>fixed()
        .triggering(
            AfterWatermark.pastEndOfWindow()
                .withEarlyFirings(AfterPane.elementCountAtLeast(9))
                .withLateFirings(AfterPane.elementCountAtLeast(1)))
        .withAllowedLateness(SECOND)
        .accumulatingFiredPanes();
  }

  /** Gives each collection a Java step that reads it, so that the plan shows how it is decoded. */
  static void sink(PCollection<?>... results) {
    for (int i = 0; i < results.length; i++) {
      results[i].apply("Sink" + i, ParDo.of(new DiscardFn()));
    }
  }

  static final class DiscardFn extends DoFn<Object, Void> {
    @ProcessElement
    public void process() {}
  }
}
