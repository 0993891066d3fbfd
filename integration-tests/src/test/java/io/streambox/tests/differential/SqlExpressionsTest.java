package io.streambox.tests.differential;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.fail;

import io.streambox.beam.internal.job.JobFailedException;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.ErrorCollector;
import org.junit.rules.Timeout;

/**
 * SQL's expressions give in the engine what Beam's generated Java gives. Set {@code
 * streambox.seeds} for more random ones, or {@code streambox.seed} to replay some.
 *
 * <p>Each query first runs as Java, and then natively on the rows for which Java did not fail.
 */
public class SqlExpressionsTest {
  private static final int ROWS = 300;
  private static final int EXPRESSIONS_OF_A_QUERY = 6;

  @Rule public final ErrorCollector errors = new ErrorCollector();
  @Rule public final Timeout timeout = Timeout.seconds(3000);

  private final RandomTable table = RandomTable.draw(new Random(0), ROWS);

  @Test
  public void randomExpressionsAgreeWithJava() {
    for (int seed : Seeds.chosen(10)) {
      errors.checkSucceeds(Executors.callable(() -> assertRandomQueryAgrees(seed)));
    }
  }

  private static void assertRandomQueryAgrees(int seed) {
    Random random = new Random(seed);
    RandomTable drawn = RandomTable.draw(random, ROWS);
    NotPlannedException.retrying(
        () -> assertAgreesWithJava(drawn, drawQuery(random), "seed " + seed));
  }

  private static String drawQuery(Random random) {
    String fields =
        IntStream.range(0, EXPRESSIONS_OF_A_QUERY)
            .mapToObj(i -> RandomTable.pick(RandomExpressions.TYPES, random))
            .map(type -> RandomExpressions.draw(type, 3, random))
            .collect(Collectors.joining(",\n"));
    String filter = " WHERE " + RandomExpressions.draw("boolean", 2, random);
    return select(fields) + (random.nextInt(3) == 0 ? filter : "");
  }

  @Test
  public void commonExpressionsAgreeWithJava() {
    List<String> queries =
        List.of(
            select(
                """
                double1 BETWEEN 0.06 - 0.01 AND 0.06 + 0.01, double0 * (1 - double1) * (1 + double2),
                date1 <= DATE '1998-12-01' - INTERVAL '90' DAY, float1 + double0, float0 * 0.5,
                date0 < DATE '1996-02-29' + INTERVAL '1' YEAR, MOD(bigint1, 123) = 0, 1.5, 1 / 3.0,
                0.908 * bigint1, bigint0 * 0.908 > 5, int1 = 2.0, int0 <> 2.5, tinyint1 * tinyint1,
                int1 < 30000000000.5, double1 = double1, SQRT(double0), POWER(double1, 2)"""),
            select(
                """
                LOWER(varchar0 || 'Σ' || varchar1), UPPER(varchar1), varchar0 < varchar1,
                UPPER(SUBSTRING(varchar0 FROM 1 FOR 1)) || SUBSTRING(varchar0 FROM 2),
                SUBSTRING(varchar0 FROM 2 FOR 2), varchar0 LIKE '%a_%b', varchar0 LIKE '_%_',
                varchar1 LIKE '%\\%%' ESCAPE '\\', CAST(varchar1 AS CHAR(4)), CHAR_LENGTH(varchar0)"""),
            select(
                """
                EXTRACT(WEEK FROM date0), EXTRACT(DOY FROM timestamp1), CEIL(timestamp0 TO WEEK),
                FLOOR(date1 TO QUARTER), timestamp0 + INTERVAL '13' MONTH,
                CAST(timestamp0 AS VARCHAR), TIMESTAMPDIFF(MONTH, date0, date1)"""),
            select("ROUND(double0, 2), TRUNCATE(double0, 1), CAST(double0 AS BIGINT)"),
            select("CAST(numeral0 AS DOUBLE), CAST(numeral0 AS FLOAT)"),
            select("CAST(numeral0 AS BIGINT)"),
            // The division is not reached where it would fail.
            select("int1 + int0 / tinyint0") + " WHERE tinyint0 <> 0 OR int1 IS NULL",
            select("t.row0.deeper.t, t.row0.s, row0") + " WHERE t.row0.n > 0",
            select("decimal0, decimal1, array0, array1, map0, map1, bytes1, time0, time1, date1"));
    for (String sql : queries) {
      errors.checkSucceeds(Executors.callable(() -> assertAgreesWithJava(table, sql, "")));
    }
  }

  /** Each of these would fail for some rows in which a null keeps Java from computing it. */
  @Test
  public void nullsKeepFunctionsFromFailingAsInJava() {
    assertAgreesWithJava(
        table,
        select(
            """
            CAST(numeral1 AS INT) IS NULL, (CAST(numeral0 AS DOUBLE) + int1) IS NOT NULL,
            bigint1 + int0 / 0, bigint1 + MOD(int0, 0), bigint1 + tinyint0 / CAST(-1 AS TINYINT),
            timestamp1 + INTERVAL '1' DAY * double0, timestamp1 + INTERVAL '1' MONTH * bigint0"""),
        "");
  }

  @Test
  public void failsWhereJavaDoes() {
    Map<String, String> causes =
        Map.of(
            "int0 / tinyint0", "zero",
            "tinyint0 + tinyint0", "is out of range",
            "CAST(double0 AS INT)", "is out of range",
            "CAST(int0 * 0e0 + 1e300 AS BIGINT)", "the value 1e+300 is out of range",
            "ROUND(double0, 1)", "infinite or NaN",
            "CAST(numeral0 AS INT)", "is not an integer of 32 bits",
            "SUBSTRING(varchar0 FROM 1 FOR int0)", "is negative");
    for (Map.Entry<String, String> cause : causes.entrySet()) {
      Pipeline pipeline = Runs.pipeline();
      Outputs.of(rows(table, pipeline).apply("Query", SqlTransform.query(select(cause.getKey()))));
      assertFalse(cause.getKey(), JavaCalc.run(pipeline, table.rows()).failures().isEmpty());
      String message =
          assertThrows(RuntimeException.class, () -> pipeline.run().waitUntilFinish()).toString();
      assertThat(message, containsString("Query/Calc1"));
      assertThat(message, containsString(cause.getValue()));
    }
  }

  @Test
  public void onlyTheCalcThatTheEngineLacksIsJava() {
    List<Map.Entry<String, String>> reasons =
        List.of(
            Map.entry("twice(int0)", "twice is a user-defined function"),
            Map.entry("INITCAP(varchar0)", "the engine has no INITCAP(VARCHAR)"),
            Map.entry("EXP(double0)", "could differ from Java's in the last bit"),
            Map.entry("decimal0 * 2", "the engine computes a DECIMAL only as"),
            Map.entry("t.row1.n", "the fields of a row that may be null"),
            Map.entry("int0" + " + int2".repeat(60), "an expression is too large"));
    Runs.Run<Row> run =
        Runs.onStreamBox(
            pipeline -> {
              PCollection<Row> rows = rows(table, pipeline);
              for (int i = 0; i < reasons.size(); i++) {
                SqlTransform query = SqlTransform.query(select(reasons.get(i).getKey()));
                Outputs.of(rows.apply("Query" + i, query.registerUdf("twice", new Twice())));
              }
              SqlTransform caught = SqlTransform.query(select("1 / int0"));
              rows.apply("Caught", caught.withErrorsTransformer(Filter.by(error -> false)));
              return rows.apply("Other", SqlTransform.query(select("int0 + 1")));
            });
    run.assertPlanHasStep("native", "Other/Calc1", "");
    run.assertPlanHasStep("compiled", "Caught/Calc1/", "its errors go to a transform");
    for (int i = 0; i < reasons.size(); i++) {
      run.assertPlanHasStep("compiled", "Query" + i + "/Calc1/", reasons.get(i).getValue());
    }
  }

  /** A user-defined function, which Calcite requires to be public. */
  public static final class Twice implements SerializableFunction<Integer, Integer> {
    @Override
    public Integer apply(Integer value) {
      return 2 * value;
    }
  }

  private static String select(String fields) {
    return "SELECT id, " + fields + " FROM PCOLLECTION t";
  }

  private static PCollection<Row> rows(RandomTable table, Pipeline pipeline) {
    return pipeline.apply(Create.of(table.rows()).withRowSchema(table.schema()));
  }

  private static void assertAgreesWithJava(RandomTable table, String sql, String context) {
    String where = context + "\n" + sql + "\n";
    Map<Integer, Row> expected = new HashMap<>();
    Runs.Run<Row> run;
    try {
      run = Runs.onStreamBox(pipeline -> applyWhereJavaSucceeds(sql, table, pipeline, expected));
    } catch (JobFailedException e) {
      throw new AssertionError(where, e);
    }
    assertEquals(
        where, List.of(), run.plan().lines().filter(line -> line.contains("not native")).toList());
    run.assertPlanHasStep("native", "Query/Calc1", "");
    Map<Integer, Row> actual =
        run.outputs().values().stream().collect(Collectors.toMap(JavaCalc::idOf, row -> row));
    assertEquals(where, expected.keySet(), actual.keySet());
    expected.forEach(
        (id, row) -> {
          if (!row.equals(actual.get(id))) {
            fail(
                "%sof %s\nis %s\nnot %s"
                    .formatted(
                        where,
                        fieldsNamedIn(sql, table.rows().get(id)),
                        row.getValues(),
                        actual.get(id).getValues()));
          }
        });
  }

  private static List<String> fieldsNamedIn(String sql, Row row) {
    return row.getSchema().getFieldNames().stream()
        .filter(sql::contains)
        .map(name -> name + "=" + row.getValue(name))
        .toList();
  }

  /** Applies a query to the rows for which Java does not fail, and notes what Java gives. */
  private static PCollection<Row> applyWhereJavaSucceeds(
      String sql, RandomTable table, Pipeline pipeline, Map<Integer, Row> expected) {
    // This is filled after the filter is applied, but before the runner serialises it.
    Set<Integer> failures = new HashSet<>();
    PCollection<Row> input =
        rows(table, pipeline).apply(Filter.by(row -> !failures.contains(JavaCalc.idOf(row))));
    PCollection<Row> output =
        NotPlannedException.unless(() -> input.apply("Query", SqlTransform.query(sql)), sql);
    // A query whose condition is never true has no Calc.
    JavaCalc java = NotPlannedException.unless(() -> JavaCalc.run(pipeline, table.rows()), sql);
    failures.addAll(java.failures());
    expected.putAll(java.outputs());
    return output;
  }
}
