package io.streambox.tests.recovery;

import static io.streambox.tests.recovery.Results.collect;
import static io.streambox.tests.recovery.StoredInput.HALF;
import static org.apache.beam.sdk.values.TypeDescriptors.doubles;
import static org.apache.beam.sdk.values.TypeDescriptors.integers;
import static org.apache.beam.sdk.values.TypeDescriptors.kvs;
import static org.apache.beam.sdk.values.TypeDescriptors.longs;
import static org.apache.beam.sdk.values.TypeDescriptors.rows;
import static org.apache.beam.sdk.values.TypeDescriptors.strings;

import io.streambox.beam.transforms.LastN;
import io.streambox.beam.transforms.Summarize;
import io.streambox.beam.transforms.TemporalJoin;
import io.streambox.beam.transforms.Where;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.schemas.transforms.Join;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Deduplicate;
import org.apache.beam.sdk.transforms.Distinct;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.GroupIntoBatches;
import org.apache.beam.sdk.transforms.Keys;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.Mean;
import org.apache.beam.sdk.transforms.Min;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Reshuffle;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.Top;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.AfterProcessingTime;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Repeatedly;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.TimestampCombiner;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionList;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.apache.beam.vendor.calcite.v1_40_0.org.apache.calcite.rel.AbstractRelNode;
import org.joda.time.Duration;
import org.joda.time.Instant;

/**
 * The queries of the {@link StoredJob}s. Snapshots of them are stored, so their steps' names,
 * coders, windows and results must stay as they are. Each has windows that are open at {@link
 * StoredInput#HALF}, the point in the input at which the snapshot is taken. In a stream, each
 * number is also its own timestamp.
 */
final class StoredQueries {
  private static final Duration WINDOW = Duration.millis(50);
  private static final Schema SALE =
      Schema.builder()
          .addStringField("shop")
          .addInt64Field("amount")
          .addDoubleField("price")
          .addDateTimeField("sold")
          .build();
  private static final Schema SHOP =
      Schema.builder().addStringField("shop").addStringField("town").build();

  private StoredQueries() {}

  static void inSlidingWindows(PCollection<Long> numbers) {
    aggregates(numbers.apply(Window.into(SlidingWindows.of(WINDOW.multipliedBy(2)).every(WINDOW))));
  }

  static void inSessions(PCollection<Long> numbers) {
    aggregates(
        numbers
            .apply("Gaps", Filter.by(n -> n % 40 < 30))
            .apply(Window.into(Sessions.withGapDuration(Duration.millis(5)))));
  }

  /** The first window is within its allowed lateness at the snapshot, and gets a late number. */
  static void inAccumulatingPanes(PCollection<Long> numbers) {
    aggregates(
        numbers.apply(
            Window.<Long>into(FixedWindows.of(WINDOW))
                .triggering(
                    AfterWatermark.pastEndOfWindow()
                        .withEarlyFirings(AfterPane.elementCountAtLeast(15))
                        .withLateFirings(AfterPane.elementCountAtLeast(1)))
                .withAllowedLateness(Duration.millis(100))
                .accumulatingFiredPanes()));
  }

  static void inDiscardingPanes(PCollection<Long> numbers) {
    aggregates(
        numbers.apply(
            Window.<Long>configure()
                .triggering(
                    Repeatedly.forever(
                        AfterProcessingTime.pastFirstElementInPane()
                            .plusDelayOf(Duration.millis(35))))
                .withTimestampCombiner(TimestampCombiner.EARLIEST)
                .discardingFiredPanes()));
  }

  /** Each native aggregate, a lifted CombineFn, and several aggregates of one schema grouping. */
  static void aggregates(PCollection<Long> numbers) {
    PCollection<KV<String, Long>> whole = keyed(numbers);
    PCollection<KV<String, Integer>> small =
        numbers.apply(
            "Integers",
            MapElements.into(kvs(strings(), integers()))
                .via(n -> KV.of(key(n), (int) scattered(n))));
    PCollection<KV<String, Double>> real =
        numbers.apply(
            "Doubles",
            MapElements.into(kvs(strings(), doubles()))
                .via(n -> KV.of(key(n), scattered(n) / 4.0)));
    collect("group", whole.apply("Group", GroupByKey.create()));
    collect("sum", whole.apply("Sum", Sum.longsPerKey()));
    collect("min", small.apply("Min", Min.integersPerKey()));
    collect("max", whole.apply("Max", Max.longsPerKey()));
    collect("real sum", real.apply("RealSum", Sum.doublesPerKey()));
    collect("real min", real.apply("RealMin", Min.doublesPerKey()));
    collect("real max", real.apply("RealMax", Max.doublesPerKey()));
    collect("mean", whole.apply("Mean", Mean.perKey()));
    collect("count", whole.apply("Count", Count.perKey()));
    collect("largest", whole.apply("Largest", Top.largestPerKey(3)));
    collect("smallest", real.apply("Smallest", Top.smallestPerKey(2)));
    collect("distinct", whole.apply(Keys.create()).apply("Distinct", Distinct.create()));
    collect("lifted", whole.apply("Lifted", Combine.perKey(new SumOfSquaresFn())));
    PCollection<Row> sales = sales(numbers);
    collect(
        "several",
        sales.apply(
            "Several",
            Group.<Row>byFieldNames("shop")
                .aggregateField("amount", Sum.ofLongs(), "total")
                .aggregateField("amount", Mean.<Long>of(), "mean")
                .aggregateField("price", Max.ofDoubles(), "highest")
                .aggregateField("price", Count.combineFn(), "count")));
    collect(
        "summary",
        sales.apply(
            "Summary",
            Summarize.byFieldNames("shop").median("price", "median").countDistinct("amount", "n")));
  }

  static void sums(PCollection<Long> numbers) {
    collect("sum", keyed(numbers).apply(fixed()).apply("Sum", Sum.longsPerKey()));
  }

  static void userState(PCollection<Long> numbers) {
    PCollection<KV<String, Long>> pairs = keyed(numbers).apply(fixed());
    collect("state", pairs.apply("State", ParDo.of(new StoredStateFns.EveryKindFn())));
    collect("sorted", pairs.apply("Sorted", ParDo.of(new StoredStateFns.TimeSortedFn())));
    collect("batch", pairs.apply("Batch", GroupIntoBatches.ofSize(100)));
  }

  /**
   * Beam's DoFn wrote these snapshots, and the engine's own operator restores them. An id recurs
   * every 25 numbers and is remembered for 45 ms of the watermark. So the snapshot's ids drop the
   * numbers from 75 to 84, and must have expired for those from 70 to 74 and 100 to 109 to pass.
   */
  static void deduplicate(PCollection<Long> numbers) {
    Duration duration = Duration.millis(45);
    collect(
        "number",
        numbers
            .apply("Numbers", MapElements.into(longs()).via(n -> n % 25))
            .apply(
                "ByNumber",
                Deduplicate.<Long>values()
                    .withTimeDomain(TimeDomain.EVENT_TIME)
                    .withDuration(duration)));
    collect(
        "string",
        numbers
            .apply(
                "Strings",
                MapElements.into(kvs(strings(), longs()))
                    .via(n -> KV.of("k".repeat((int) (n % 25)), n)))
            .apply(
                "ByString",
                Deduplicate.<String, Long>keyedValues()
                    .withTimeDomain(TimeDomain.EVENT_TIME)
                    .withDuration(duration)));
  }

  static void largeMap(PCollection<Long> numbers) {
    collect(
        "map",
        numbers
            .apply("OneKey", MapElements.into(kvs(strings(), longs())).via(n -> KV.of("k", n)))
            .apply("Map", ParDo.of(new StoredStateFns.LargeMapFn())));
  }

  /** Each kind of view is filled before the snapshot, and read after it. */
  static void views(PCollection<Long> numbers) {
    PCollection<Long> constants = numbers.getPipeline().apply("Constants", Create.of(7L, 8L, 9L));
    PCollection<Long> early =
        numbers.apply("Early", Filter.by(n -> n >= 10 && n < 30)).apply("Panes", everyElement());
    List<PCollectionView<?>> views =
        List.of(
            constants.apply("List", View.asList()),
            keyed(constants).apply("Multimap", View.asMultimap()),
            constants
                .apply("BoundedPanes", everyElement())
                .apply("LastSum", Sum.longsGlobally().asSingletonView()),
            early.apply("LatestSum", Sum.longsGlobally().asSingletonView()),
            early.apply("LatestPane", View.asIterable()));
    collect(
        "views",
        numbers
            .apply("Last", Filter.by(n -> n == HALF + 45))
            .apply("ReadViews", ParDo.of(new ReadViewsFn(views)).withSideInputs(views)));

    // These numbers wait in their stage's queue until their window of the view is complete.
    PCollection<Long> windowed = numbers.apply("Fix", fixed());
    PCollectionView<?> counts =
        windowed
            .apply("Keys", MapElements.into(strings()).via(StoredQueries::key))
            .apply("Counts", Count.perElement())
            .apply("Map", View.asMap());
    PCollectionView<?> tens =
        windowed.apply("Tens", Filter.by(n -> n % 10 == 0)).apply("Iterable", View.asIterable());
    collect(
        "queued",
        windowed
            .apply("Some", Filter.by(n -> n % 7 == 0))
            .apply(
                "Wait",
                ParDo.of(new ReadViewsFn(List.of(counts, tens))).withSideInputs(counts, tens)));
  }

  /** Schema transforms, and the row transforms that keep each key's rows in order of time. */
  static void schemas(PCollection<Long> numbers) {
    PCollection<Row> sales = sales(numbers);
    PCollection<Row> large = sales.apply("Large", Where.field("amount").isAtLeast(25));
    collect("near", sales.apply("Near", TemporalJoin.with(large, Duration.millis(6)).on("shop")));
    collect("last", sales.apply("Last", LastN.of(3).byFieldNames("shop").every(7)));
    PCollection<Row> amounts =
        large.apply("Amounts", Select.<Row>fieldNames("shop", "amount")).apply(fixed());
    collect("rows", amounts.apply("Rows", Group.byFieldNames("shop")));
    collect("join", amounts.apply("Join", Join.<Row, Row>innerJoin(amounts).using("shop")));
    collect(
        "top",
        amounts.apply(
            "Top",
            Group.<Row>byFieldNames("shop")
                .aggregateField("amount", Top.largestLongsFn(2), "top")));
  }

  static void sql(PCollection<Long> numbers) {
    PCollection<Row> shops =
        numbers
            .getPipeline()
            .apply(
                "Shops",
                Create.of(
                        Row.withSchema(SHOP).addValues("k0", "Oslo").build(),
                        Row.withSchema(SHOP).addValues("k1", "Lima").build())
                    .withRowSchema(SHOP));
    PCollectionTuple tables = PCollectionTuple.of("sales", sales(numbers), "shops", shops);
    resetCalciteIds();
    collect(
        "tumble",
        tables.apply(
            "Tumble",
            SqlTransform.query(
                """
                SELECT town, SUM(amount), COUNT(*), MAX(price), AVG(amount)
                FROM sales JOIN shops ON sales.shop = shops.shop WHERE amount > -40
                GROUP BY town, TUMBLE(sold, INTERVAL '1' SECOND)
                """)));
    collect(
        "session",
        tables.apply(
            "Session",
            SqlTransform.query(
                """
                SELECT shop, MIN(amount), COUNT(*) FROM sales
                GROUP BY shop, SESSION(sold, INTERVAL '1' SECOND)
                """)));
  }

  /**
   * The first release ran these queries in Java, and its Flink operators differ from today's in
   * three ways. Those that grouped hold accumulators. One that only took the rows of a Flatten is
   * now not needed. And the table's operators, which have finished, now have another before them.
   */
  static PCollection<String> sqlOnFlink(PCollection<Long> numbers) {
    return sqlOnFlink(numbers, UnaryOperator.identity());
  }

  /** {@code editTable} may add steps between the table's finished sources and their readers. */
  static PCollection<String> sqlOnFlink(
      PCollection<Long> numbers, UnaryOperator<PCollection<Row>> editTable) {
    PCollectionList<Row> shops = PCollectionList.empty(numbers.getPipeline());
    for (String town : List.of("Oslo", "Lima")) {
      Row shop = Row.withSchema(SHOP).addValues("k" + shops.size(), town).build();
      shops = shops.and(numbers.getPipeline().apply(town, Create.of(shop).withRowSchema(SHOP)));
    }
    PCollection<Row> sales = sales(numbers);
    PCollection<Row> later = sales.apply("Later", Reshuffle.viaRandomKey()).setRowSchema(SALE);
    PCollection<Row> table = editTable.apply(shops.apply("Shops", Flatten.pCollections()));
    PCollectionTuple tables = PCollectionTuple.of("sales", sales, "shops", table);
    resetCalciteIds();
    PCollection<Row> byTown =
        tables.apply(
            "ByTown",
            SqlTransform.query(
                """
                SELECT town, SUM(amount), AVG(amount) FROM sales
                JOIN (SELECT shop, MAX(town) AS town FROM shops WHERE town <> '' GROUP BY shop) AS s
                ON sales.shop = s.shop GROUP BY town, TUMBLE(sold, INTERVAL '1' SECOND)
                """));
    String query = "SELECT shop, amount + 1 AS amount FROM PCOLLECTION";
    PCollection<Row> byShop =
        PCollectionList.of(sales.apply("Early", SqlTransform.query(query)))
            .and(later.apply("Late", SqlTransform.query(query)))
            .apply("Both", Flatten.pCollections())
            .apply("Seconds", Window.into(FixedWindows.of(Duration.standardSeconds(1))))
            .apply(
                "ByShop",
                Group.<Row>byFieldNames("shop").aggregateField("amount", Sum.ofLongs(), "total"));
    MapElements<Row, String> print =
        MapElements.into(TypeDescriptors.strings()).via(row -> row.toString(false));
    return PCollectionList.of(byTown.apply("PrintTowns", print))
        .and(byShop.apply("PrintShops", print))
        .apply("All", Flatten.pCollections());
  }

  /**
   * Beam SQL puts Calcite's operator ids in its steps' names, and Calcite draws those from one
   * counter for the whole JVM. This gives the names that a program's first query would have.
   */
  private static void resetCalciteIds() {
    try {
      Field nextId = AbstractRelNode.class.getDeclaredField("NEXT_ID");
      nextId.setAccessible(true);
      ((AtomicInteger) nextId.get(null)).set(0);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Calcite no longer has this counter", e);
    }
  }

  /** These steps run in the engine, so no row enters Java before it has been aggregated. */
  static void overSentRows(PCollection<Row> rows) {
    PCollection<Row> windowed =
        rows.apply("NotFive", Where.field("number").isNotEqualTo(5)).apply(fixed());
    Group.CombineFieldsByFields<Row> several =
        total().aggregateField("number", Mean.<Long>of(), "mean");
    collect("total", windowed.apply("Total", total()));
    collect("several", windowed.apply("Several", several));
    collect(
        "sessions",
        rows.apply("Sessions", Window.into(Sessions.withGapDuration(Duration.millis(5))))
            .apply("InSessions", several));
  }

  private static Group.CombineFieldsByFields<Row> total() {
    return Group.<Row>byFieldNames("name").aggregateField("number", Sum.ofLongs(), "total");
  }

  private static <T> Window<T> fixed() {
    return Window.into(FixedWindows.of(WINDOW));
  }

  private static Window<Long> everyElement() {
    return Window.<Long>configure()
        .triggering(Repeatedly.forever(AfterPane.elementCountAtLeast(1)))
        .accumulatingFiredPanes();
  }

  private static String key(long number) {
    return "k" + number % 3;
  }

  /** A value from -50 to 50, so that no aggregate depends only on the latest numbers. */
  private static long scattered(long number) {
    return number * 37 % 101 - 50;
  }

  private static PCollection<KV<String, Long>> keyed(PCollection<Long> numbers) {
    return numbers.apply(
        "Key", MapElements.into(kvs(strings(), longs())).via(n -> KV.of(key(n), scattered(n))));
  }

  private static PCollection<Row> sales(PCollection<Long> numbers) {
    return numbers
        .apply(
            "Sales",
            MapElements.into(rows())
                .via(
                    n ->
                        Row.withSchema(SALE)
                            .addValues(key(n), scattered(n), n % 13 / 2.0, Instant.ofEpochMilli(n))
                            .build()))
        .setRowSchema(SALE);
  }

  private static final class SumOfSquaresFn extends Combine.CombineFn<Long, Long, String> {
    @Override
    public Long createAccumulator() {
      return 0L;
    }

    @Override
    public Long addInput(Long sum, Long value) {
      return sum + value * value;
    }

    @Override
    public Long mergeAccumulators(Iterable<Long> sums) {
      long total = 0;
      for (long sum : sums) {
        total += sum;
      }
      return total;
    }

    @Override
    public String extractOutput(Long sum) {
      return sum.toString();
    }
  }

  private static final class ReadViewsFn extends DoFn<Long, String> {
    private final List<PCollectionView<?>> views;

    ReadViewsFn(List<PCollectionView<?>> views) {
      this.views = views;
    }

    @ProcessElement
    public void process(ProcessContext context) {
      StringBuilder line = new StringBuilder().append(context.element());
      for (PCollectionView<?> view : views) {
        Object value = context.sideInput(view);
        line.append(' ')
            .append(
                Results.text(
                    value instanceof Map<?, ?> map
                        ? map.keySet().stream().map(key -> KV.of(key, map.get(key))).toList()
                        : value));
      }
      context.output(line.toString());
    }
  }
}
