package io.streambox.tests.recovery;

import static io.streambox.tests.support.ScriptedSource.at;
import static io.streambox.tests.support.ScriptedSource.idle;
import static io.streambox.tests.support.ScriptedSource.watermark;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.beam.job.SubmittedPipeline;
import io.streambox.beam.internal.job.Job;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Runs;
import io.streambox.tests.support.ScriptedSource;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.joda.time.Duration;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;

/** A savepoint of a query is restored by an edited one, whose nodes Calcite numbers differently. */
public class EditedQueryTest {
  private static final Schema SALE =
      Schema.builder().addInt64Field("shop").addInt64Field("amount").build();

  @Rule public final Timeout timeout = Timeout.seconds(120);
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private static ScriptedSource.Event<Row> sale(long time, long amount) {
    return at(time, Row.withSchema(SALE).addValues(1L, amount).build());
  }

  /** The source's name says which run it is, so that the restored job reads a script of its own. */
  private static PCollection<Row> query(
      Pipeline pipeline,
      String source,
      List<ScriptedSource.Event<Row>> script,
      Path shops,
      String having) {
    // ANY_VALUE keeps the aggregate, and so its state, in Java's steps.
    String sql =
        """
        SELECT town, SUM(amount), ANY_VALUE(id) FROM PCOLLECTION JOIN shops ON shop = id
        GROUP BY town""";
    String table =
        "CREATE EXTERNAL TABLE shops (id BIGINT, town VARCHAR) TYPE text LOCATION '%s'"
            .formatted(shops);
    return pipeline
        .apply(source, ScriptedSource.read(RowCoder.of(SALE), List.of(script)))
        .apply("Window", Window.into(FixedWindows.of(Duration.millis(100))))
        .apply("Query", SqlTransform.query(sql + having).withDdlString(table));
  }

  @Test
  public void aTableIsNotReadAgainAndJavasStateIsKept() throws Exception {
    Path shops = Files.writeString(folder.newFile().toPath(), "1,Oslo\n");
    List<ScriptedSource.Event<Row>> script =
        List.of(sale(10, 1), sale(120, 20), watermark(150), idle());
    Pipeline first = Runs.pipeline();
    Outputs<Row> before = Outputs.of(query(first, "Before", script, shops, ""));
    Job job = (Job) first.run();
    Runs.await(() -> !before.values().isEmpty());
    Path savepoint = job.savepoint(folder.newFolder().toPath(), /* stops= */ true).get();
    assertEquals(PipelineResult.State.CANCELLED, job.waitUntilFinish());

    List<ScriptedSource.Event<Row>> rest = List.of(watermark(150), sale(160, 300));
    Runs.Run<Row> after =
        Runs.onStreamBox(
            pipeline -> query(pipeline, "After", rest, shops, " HAVING SUM(amount) > 0"),
            "--savepointPath=" + savepoint,
            "--allowNonRestoredState");
    assertEquals(
        List.of(List.of("Oslo", 320L, 1L)),
        after.outputs().values().stream().map(Row::getValues).toList());
    after
        .assertPlanHasStep("native", "Query/Table(shops)/", "")
        .assertPlanHasStep("compiled", "Query/Aggregate1/", "AnyValue");
  }

  /** A job resumes from its checkpoint directory only if its sources are described as before. */
  @Test
  public void anEditDoesNotChangeHowATableIsDescribed() throws Exception {
    Path shops = Files.writeString(folder.newFile().toPath(), "1,Oslo\n");
    List<Stored.Connectors> described = new ArrayList<>();
    for (String having : List.of("", " HAVING SUM(amount) > 0")) {
      Pipeline pipeline = Runs.pipeline();
      query(pipeline, "Sales", List.of(), shops, having);
      described.add(
          SubmittedPipeline.of(pipeline, JobSettings.from(pipeline.getOptions())).connectors());
    }
    assertTrue(
        described.get(0).getStepsMap().keySet().stream()
            .anyMatch(step -> step.startsWith("Query/Table(shops)/")));
    assertEquals(described.get(0), described.get(1));
  }
}
