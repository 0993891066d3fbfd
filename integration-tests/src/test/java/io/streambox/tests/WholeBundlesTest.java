package io.streambox.tests;

import static org.junit.Assert.assertEquals;

import io.streambox.tests.support.Runs;
import java.util.Collections;
import java.util.List;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.Repeatedly;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.junit.Test;

/** A native grouping takes a Beam bundle whole, so no trigger fires in the middle of one. */
public class WholeBundlesTest {
  private static final Schema SALE =
      Schema.builder().addStringField("shop").addInt64Field("amount").build();

  @Test
  public void aTriggerAfterASchemaTransformFiresOnceForEachBundle() {
    Row sale = Row.withSchema(SALE).addValues("shop", 1L).build();
    Row[] more = Collections.nCopies(99, sale).toArray(Row[]::new);
    Runs.Run<Long> run =
        Runs.onStreamBox(
            pipeline ->
                pipeline
                    .apply(
                        TestStream.create(SALE)
                            .addElements(sale, more)
                            .addElements(sale, more)
                            .advanceWatermarkToInfinity())
                    .apply(
                        Window.<Row>configure()
                            .triggering(Repeatedly.forever(AfterPane.elementCountAtLeast(1)))
                            .discardingFiredPanes())
                    .apply(
                        "Tested",
                        Group.<Row>byFieldNames("shop")
                            .aggregateField("amount", Sum.ofLongs(), "total")
                            .aggregateField("amount", Max.ofLongs(), "highest"))
                    .apply(
                        MapElements.into(TypeDescriptors.longs())
                            .via(row -> row.getRow("value").getInt64("total"))),
            "--parallelism=4");
    // The last pane is the empty one that ends the window.
    assertEquals(
        List.of(100L, 100L, 0L),
        run.assertPlanHasStep("native", "Tested", "sum, max, with triggers").outputs().values());
  }
}
