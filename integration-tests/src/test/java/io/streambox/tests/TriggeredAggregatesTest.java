package io.streambox.tests;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.streambox.tests.support.Runs;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.Min;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Top;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.AfterProcessingTime;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TimestampedValue;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Top and several aggregates of one key run natively with triggers and in sessions.
 *
 * <p>{@code assertPlanHasStep} looks in EXPLAIN for a step, by where it runs, a part of its name
 * and a part of its description.
 */
@RunWith(Parameterized.class)
public class TriggeredAggregatesTest {
  private static final Schema SALE =
      Schema.builder()
          .addStringField("shop")
          .addInt32Field("amount")
          .addDoubleField("price")
          .build();

  @Rule public final Timeout timeout = Timeout.seconds(120);

  /** How EXPLAIN describes a grouping in these windows. */
  @Parameterized.Parameter(0)
  public String explained;

  @Parameterized.Parameter(1)
  public Window<Row> window;

  /** The discarding windows have empty panes, whose results are the functions' identities. */
  @Parameterized.Parameters(name = "{index}: {0}")
  public static Object[][] windows() {
    Window<Row> early =
        Window.<Row>into(FixedWindows.of(Duration.millis(100)))
            .triggering(
                AfterWatermark.pastEndOfWindow()
                    .withEarlyFirings(
                        AfterProcessingTime.pastFirstElementInPane()
                            .plusDelayOf(Duration.millis(5)))
                    .withLateFirings(AfterPane.elementCountAtLeast(1)))
            .withAllowedLateness(Duration.millis(50), Window.ClosingBehavior.FIRE_ALWAYS);
    return new Object[][] {
      {"with triggers", early.accumulatingFiredPanes()},
      {"with triggers", early.discardingFiredPanes()},
      {"in sessions", Window.<Row>into(Sessions.withGapDuration(Duration.millis(20)))}
    };
  }

  /** Each event has sales of two shops, out of order, so that later ones join earlier sessions. */
  private PCollection<Row> sales(Pipeline pipeline) {
    Random random = new Random(3);
    TestStream.Builder<Row> events = TestStream.create(SALE);
    for (int start = 0; start < 300; start += 30) {
      for (int i = 0; i < 4; i++) {
        Row sale =
            Row.withSchema(SALE)
                .addValues("shop " + i % 2, random.nextInt(-50, 50), random.nextInt(40) / 4.0)
                .build();
        events =
            events.addElements(
                TimestampedValue.of(sale, Instant.ofEpochMilli(start + random.nextInt(60))));
      }
      events =
          events
              .advanceProcessingTime(Duration.millis(10))
              .advanceWatermarkTo(Instant.ofEpochMilli(start + 1));
    }
    return pipeline.apply(events.advanceWatermarkToInfinity()).apply(window);
  }

  /** Beam's own expansion runs with the Fn API, and is the reference for the native form. */
  private <T> void assertAsExpanded(String functions, Function<Pipeline, PCollection<T>> query) {
    List<String> expected = Runs.onStreamBox(query, Runs.FN_API).outputs().described();
    assertTrue(expected.size() > 5);
    assertEquals(
        expected,
        Runs.onStreamBox(query)
            .assertPlanHasStep("native", "Tested", functions + ", " + explained)
            .outputs()
            .described());
  }

  @Test
  public void top() {
    assertAsExpanded(
        "top 3",
        pipeline ->
            sales(pipeline)
                .apply(
                    MapElements.into(
                            TypeDescriptors.kvs(
                                TypeDescriptors.strings(), TypeDescriptors.integers()))
                        .via(sale -> KV.of(sale.getString("shop"), sale.getInt32("amount"))))
                .apply("Tested", Top.largestPerKey(3)));
  }

  @Test
  public void severalAggregates() {
    assertAsExpanded(
        "sum, min, max, mean, count",
        pipeline ->
            sales(pipeline)
                .apply(
                    "Tested",
                    Group.<Row>byFieldNames("shop")
                        .aggregateField("amount", Sum.ofIntegers(), "total")
                        .aggregateField("amount", Min.ofIntegers(), "lowest")
                        .aggregateField("price", Max.ofDoubles(), "highest")
                        .aggregateField("price", Mean.<Double>of(), "mean")
                        .aggregateField("price", Count.combineFn(), "count")));
  }
}
