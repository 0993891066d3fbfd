package io.streambox.tests.plans;

import io.streambox.beam.transforms.StreamIO;
import io.streambox.tests.plans.GoldenPlansTest.Case;
import java.util.List;
import java.util.function.Function;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.Row;

/** The Beam SQL queries of the golden plans, over the tables {@code sales} and {@code shops}. */
final class SqlCases {
  private static final String TUMBLING_TOTALS =
      """
      SELECT shop, SUM(amount), MAX(price), AVG(items), COUNT(*) FROM sales
      GROUP BY shop, TUMBLE(sold, INTERVAL '10' SECOND)
      """;

  private SqlCases() {}

  static List<Case> all() {
    return List.of(
        query("filter", Steps::streamedSales, "SELECT shop, amount * 2 FROM sales WHERE items > 1"),
        query("tumble", Steps::streamedSales, TUMBLING_TOTALS),
        query(
            "tumble-of-stream-io",
            pipeline -> pipeline.apply("Sales", StreamIO.read("shm://sales", Steps.SALE)),
            TUMBLING_TOTALS),
        query(
            "session",
            Steps::streamedSales,
            "SELECT shop, COUNT(*) FROM sales GROUP BY shop, SESSION(sold, INTERVAL '1' SECOND)"),
        query(
            "side-input-join",
            Steps::streamedSales,
            """
            SELECT town, SUM(amount) FROM sales JOIN shops ON sales.shop = shops.shop
            GROUP BY town, HOP(sold, INTERVAL '1' SECOND, INTERVAL '3' SECOND)
            """),
        query(
            "batch-join-and-order",
            Steps::boundedSales,
            """
            SELECT town, amount FROM sales JOIN shops ON sales.shop = shops.shop
            ORDER BY amount DESC LIMIT 3
            """),
        query(
            "batch-union",
            Steps::boundedSales,
            "SELECT shop FROM sales UNION SELECT shop FROM shops"));
  }

  private static Case query(String name, Function<Pipeline, PCollection<Row>> sales, String sql) {
    return new Case(
        "sql-" + name,
        pipeline ->
            Steps.sink(
                PCollectionTuple.of("sales", sales.apply(pipeline), "shops", Steps.shops(pipeline))
                    .apply("Query", SqlTransform.query(sql))));
  }
}
