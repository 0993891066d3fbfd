package io.streambox.tests.plans;

import static io.streambox.tests.plans.Steps.sink;

import io.streambox.beam.transforms.LastN;
import io.streambox.beam.transforms.LookUp;
import io.streambox.beam.transforms.StreamIO;
import io.streambox.beam.transforms.Summarize;
import io.streambox.beam.transforms.TemporalJoin;
import io.streambox.beam.transforms.Where;
import io.streambox.tests.plans.GoldenPlansTest.Case;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.transforms.AddFields;
import org.apache.beam.sdk.schemas.transforms.CoGroup;
import org.apache.beam.sdk.schemas.transforms.DropFields;
import org.apache.beam.sdk.schemas.transforms.Filter;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.schemas.transforms.Join;
import org.apache.beam.sdk.schemas.transforms.RenameFields;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Distinct;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Top;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionList;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.Row;
import org.joda.time.Duration;

/**
 * The pipelines of the golden plans for Beam's schema transforms and StreamBox's row transforms.
 * Each query is planned over rows that Java makes, and over rows that the engine receives with
 * StreamIO.
 */
final class RowCases {
  private RowCases() {}

  static List<Case> all() {
    List<Case> all = new ArrayList<>();
    add(all, "select", RowCases::select);
    add(all, "fields", RowCases::editFields);
    add(all, "group", RowCases::group);
    add(all, "group-triggered", RowCases::groupWithTriggers);
    add(all, "join", RowCases::join);
    add(all, "summarize", RowCases::summarize);
    add(all, "timelines", RowCases::timelines);
    all.add(
        new Case(
            "schema-group-batch",
            pipeline -> sink(Steps.boundedSales(pipeline).apply("Several", severalAggregates()))));
    return all;
  }

  private static void add(List<Case> all, String name, Consumer<PCollection<Row>> query) {
    all.add(new Case("schema-" + name, pipeline -> query.accept(Steps.streamedSales(pipeline))));
    all.add(
        new Case(
            "stream-io-" + name,
            pipeline ->
                query.accept(pipeline.apply("Sales", StreamIO.read("shm://sales", Steps.SALE)))));
  }

  private static void select(PCollection<Row> sales) {
    PCollection<Row> towns =
        sales
            .apply("Large", Where.field("amount").isAtLeast(100))
            .apply("LookUp", LookUp.in(Steps.SHOP, Steps.SHOPS).on("shop"))
            .apply("Select", Select.fieldNames("town", "amount"));
    PCollection<Row> oslo = towns.apply("Oslo", Where.field("town").isEqualTo("Oslo"));
    sink(towns, PCollectionList.of(towns).and(oslo).apply("Both", Flatten.pCollections()));
  }

  private static void editFields(PCollection<Row> sales) {
    sink(
        sales
            .apply("Filter", Filter.<Row>create().whereFieldName("items", (Integer n) -> n > 1))
            .apply("Drop", DropFields.fields("price"))
            .apply("Rename", RenameFields.<Row>create().rename("shop", "store"))
            .apply("Add", AddFields.<Row>create().field("note", Schema.FieldType.STRING)));
  }

  private static Group.CombineFieldsByFields<Row> oneAggregate() {
    return Group.<Row>byFieldNames("shop").aggregateField("amount", Sum.ofLongs(), "total");
  }

  private static Group.CombineFieldsByFields<Row> severalAggregates() {
    return oneAggregate()
        .aggregateField("price", Max.ofDoubles(), "highest")
        .aggregateField("items", Mean.<Integer>of(), "mean")
        .aggregateField("items", Count.combineFn(), "count");
  }

  private static void group(PCollection<Row> sales) {
    PCollection<Row> windowed = sales.apply("Slide", Steps.sliding());
    sink(
        windowed
            .apply("One", oneAggregate())
            .apply("Positive", Where.field("value.total").isGreaterThan(0))
            .apply("Flat", Select.fieldNames("key.shop", "value.total")),
        windowed.apply("Several", severalAggregates()),
        windowed.apply(
            "Top",
            Group.<Row>byFieldNames("shop").aggregateField("amount", Top.largestLongsFn(2), "top")),
        windowed.apply("All", Group.byFieldNames("shop")),
        windowed.apply("Shop", Select.<Row>fieldNames("shop")).apply(Distinct.create()));
  }

  private static void groupWithTriggers(PCollection<Row> sales) {
    PCollection<Row> sessions = sales.apply("Sessions", Steps.sessions());
    PCollection<Row> early = sales.apply("Early", Steps.triggered());
    sink(
        sessions.apply("OneInSessions", oneAggregate()),
        sessions.apply("SeveralInSessions", severalAggregates()),
        early.apply("OneEarly", oneAggregate()),
        early.apply("SeveralEarly", severalAggregates()));
  }

  private static void join(PCollection<Row> sales) {
    PCollection<Row> windowed = sales.apply("Fix", Steps.fixed());
    PCollection<Row> amounts = windowed.apply("Amounts", Select.fieldNames("shop", "amount"));
    sink(
        windowed.apply(
            "Broadcast",
            Join.<Row, Row>innerBroadcastJoin(Steps.shops(sales.getPipeline())).using("shop")),
        windowed.apply("Outer", Join.<Row, Row>leftOuterJoin(amounts).using("shop")),
        PCollectionTuple.of("sales", windowed, "amounts", amounts)
            .apply("CoGroup", CoGroup.join(CoGroup.By.fieldNames("shop"))));
  }

  private static void summarize(PCollection<Row> sales) {
    Summarize summarize =
        Summarize.byFieldNames("shop").median("price", "median").countDistinct("items", "sizes");
    sink(
        sales.apply("Fix", Steps.fixed()).apply("InFixed", summarize),
        sales.apply("Sessions", Steps.sessions()).apply("InSessions", summarize));
  }

  private static void timelines(PCollection<Row> sales) {
    PCollection<Row> large = sales.apply("Large", Where.field("amount").isAtLeast(100));
    sink(
        sales.apply("Near", TemporalJoin.with(large, Duration.millis(20)).on("shop")),
        sales.apply("Last", LastN.of(4).byFieldNames("shop").every(2)));
  }
}
