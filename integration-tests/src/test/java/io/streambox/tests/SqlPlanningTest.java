package io.streambox.tests;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import com.google.common.collect.Iterables;
import io.streambox.tests.support.Runs;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.runners.TransformHierarchy;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PDone;
import org.apache.beam.sdk.values.Row;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Checks how Calcite's plan is read, and what its operators are named. */
public class SqlPlanningTest {
  private static final Schema SCHEMA = Schema.builder().addInt32Field("n").build();
  private static final String QUERY =
      "SELECT n, COUNT(*) + 1 FROM PCOLLECTION WHERE n > 0 GROUP BY n HAVING COUNT(*) > 1";
  private static final List<List<Object>> RESULT = List.of(List.of(2, 3L));

  @Rule public final Timeout timeout = Timeout.seconds(300);

  private static PCollection<Row> query(Pipeline pipeline) {
    return numbers(pipeline).apply("Query", SqlTransform.query(QUERY));
  }

  private static PCollection<Row> numbers(Pipeline pipeline) {
    List<Row> rows =
        List.of(0, 0, 1, 2, 2).stream()
            .map(n -> Row.withSchema(SCHEMA).addValue(n).build())
            .toList();
    return pipeline.apply(Create.of(rows).withRowSchema(SCHEMA));
  }

  private static Runs.Run<Row> run(Function<Pipeline, PCollection<Row>> query, String... flags) {
    Runs.Run<Row> run = Runs.onStreamBox(query, flags);
    assertEquals(RESULT, run.outputs().values().stream().map(Row::getValues).toList());
    return run;
  }

  /** Plans the query, and returns the id that Calcite gave its last node. */
  private static int nextId() {
    return idOf(query(Runs.pipeline()));
  }

  private static int idOf(PCollection<Row> output) {
    return Integer.parseInt(output.getName().replaceAll(".*Rel_(\\d+)/.*", "$1"));
  }

  @Test
  public void operatorsAreNamedByKindAndPosition() {
    nextId();
    run(SqlPlanningTest::query)
        .assertPlanHasStep("native", "Query/Calc1", "tests n")
        .assertPlanHasStep("native", "Query/Aggregate1", "count")
        .assertPlanHasStep("native", "Query/Calc2", "");
  }

  /** A savepoint of a later query's expansion has names that were made from Calcite's counter. */
  @Test
  public void readingAPlanLeavesCalcitesCounterAlone() {
    int first = nextId();
    int second = nextId();
    run(SqlPlanningTest::query);
    assertEquals(2L * (second - first), nextId() - second);
  }

  @Test
  public void anotherThreadMayHavePlannedTheQuery() {
    run(pipeline -> CompletableFuture.supplyAsync(() -> query(pipeline)).join())
        .assertPlanHasStep("native", "Query/Calc2", "");
  }

  @Test
  public void aHarnessRunsTheExpansion() {
    Runs.Run<Row> run = run(SqlPlanningTest::query, Runs.FN_API).assertUserCodeRan("fnapi");
    assertFalse(run.plan(), run.plan().contains("native    Query/Calc"));
  }

  /** Keeps its input for a reader outside the query, as Beam's SQL schema transform does. */
  private static final class Capture extends PTransform<PCollection<Row>, PDone> {
    final transient List<PCollection<Row>> inputs = new ArrayList<>();

    @Override
    public PDone expand(PCollection<Row> errors) {
      inputs.add(errors);
      return PDone.in(errors.getPipeline());
    }
  }

  @Test
  public void errorsMayBeReadOutsideTheQuery() {
    Runs.Run<Row> run =
        Runs.onStreamBox(
            pipeline -> {
              Capture errors = new Capture();
              numbers(pipeline)
                  .apply(
                      SqlTransform.query("SELECT 2 / n FROM PCOLLECTION")
                          .withErrorsTransformer(errors));
              return Iterables.getOnlyElement(errors.inputs);
            });
    assertEquals(
        List.of(0, 0),
        run.outputs().values().stream().map(error -> error.getRow(0).getInt32("n")).toList());
    assertTrue(run.plan(), run.plan().contains("its errors go to a transform of the user's"));
  }

  private static final class CountErrors extends PTransform<PCollection<Row>, PCollection<Row>> {
    @Override
    public PCollection<Row> expand(PCollection<Row> errors) {
      return errors.apply("Inner", SqlTransform.query("SELECT COUNT(*) FROM PCOLLECTION"));
    }
  }

  @Test
  public void aQueryInsideAnothersOperatorIsNamedAfterIt() {
    Runs.onStreamBox(
            pipeline ->
                numbers(pipeline)
                    .apply(
                        "Query",
                        SqlTransform.query("SELECT 2 / n FROM PCOLLECTION")
                            .withErrorsTransformer(new CountErrors())))
        .assertPlanHasStep(
            "native", "Query/Calc1/SqlPlanningTest.CountErrors/Inner/Aggregate1", "count");
  }

  /** Returns the query's only PCollection that a GroupByKey makes, which a visitor can find. */
  private static PCollection<?> groupsIn(Pipeline pipeline) {
    List<PCollection<?>> groups = new ArrayList<>();
    pipeline.traverseTopologically(
        new Pipeline.PipelineVisitor.Defaults() {
          @Override
          public void visitPrimitiveTransform(TransformHierarchy.Node node) {
            if (node.getTransform() instanceof GroupByKey) {
              groups.addAll(node.getOutputs().values());
            }
          }
        });
    return Iterables.getOnlyElement(groups);
  }

  @Test
  public void aNodeStaysExpandedIfOneOfItsPartsIsReadOutsideIt() {
    Runs.Run<Long> run =
        Runs.onStreamBox(
            pipeline -> {
              query(pipeline);
              return groupsIn(pipeline).apply(Count.globally());
            });
    assertEquals(List.of(2L), run.outputs().values());
    run.assertPlanHasStep("native", "Query/Calc1", "tests n");
    assertTrue(run.plan(), run.plan().contains("another transform reads one of its parts"));
  }
}
