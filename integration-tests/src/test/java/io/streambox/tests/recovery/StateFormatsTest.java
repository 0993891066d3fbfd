package io.streambox.tests.recovery;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.google.common.collect.Iterables;
import io.streambox.beam.StreamBoxOptions;
import io.streambox.beam.internal.beam.job.SubmittedPipeline;
import io.streambox.beam.internal.fragment.StateSchemas;
import io.streambox.beam.internal.lower.JobPlan;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Stored.Manifest;
import io.streambox.beam.internal.proto.Stored.Manifest.Part;
import io.streambox.beam.transforms.TemporalJoin;
import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.extensions.avro.schemas.utils.AvroUtils;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.io.csv.CsvIO;
import org.apache.beam.sdk.io.parquet.ParquetIO;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.transforms.AddFields;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.schemas.transforms.Join;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.JsonToRow;
import org.apache.beam.sdk.transforms.Reshuffle;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.commons.csv.CSVFormat;
import org.joda.time.Duration;
import org.junit.Test;

/** The names and formats of a step's state must not depend on where the steps before it run. */
public class StateFormatsTest {
  private static final Schema SCHEMA =
      Schema.builder().addInt64Field("k").addInt64Field("a").build();

  private static List<Part> partsOf(Consumer<Pipeline> steps) {
    return partsOf(steps, /* restored= */ null);
  }

  /** Returns every node's part, as a fragment would store it. */
  private static List<Part> partsOf(Consumer<Pipeline> steps, Manifest restored) {
    Pipeline pipeline = Runs.pipeline();
    steps.accept(pipeline);
    JobSettings settings = JobSettings.from(pipeline.getOptions());
    JobPlan plan = SubmittedPipeline.of(pipeline, settings).plan(settings, restored);
    List<Integer> nodes = IntStream.range(0, plan.enginePlan().getNodesCount()).boxed().toList();
    return StateSchemas.of(plan, nodes).getPartsList();
  }

  private static String coderOf(Part part) {
    return part.getStateSchemaOrDefault("coder", "");
  }

  /** Asserts how the format of the step "Stored" ends, for each of its inputs. */
  private static void assertStores(List<String> fields, String role, Consumer<Pipeline> steps) {
    Part stored =
        Iterables.getOnlyElement(
            partsOf(steps).stream()
                .filter(part -> part.getStep().startsWith("Stored") && part.getRole().equals(role))
                .toList());
    assertEquals(
        fields,
        List.of(coderOf(stored).split("; ")).stream()
            .map(coder -> coder.replaceAll(".* as ", ""))
            .sorted()
            .toList());
  }

  private static PCollection<Row> inJava(Pipeline pipeline, String name) {
    return pipeline.apply(name, Create.empty(SCHEMA));
  }

  private static PCollection<Row> inEngine(Pipeline pipeline, String name) {
    return pipeline
        .apply(name, Create.of("{}"))
        .apply("Parse" + name, JsonToRow.withSchema(SCHEMA));
  }

  private static PCollection<Row> withConstant(PCollection<Row> rows, long value) {
    return rows.apply(
        "Add" + value, AddFields.<Row>create().field("n", Schema.FieldType.INT64, value));
  }

  private static <T> Group.CombineFieldsByFields<T> sumOf(String field) {
    return Group.<T>byFieldNames("k").aggregateField(field, Sum.ofLongs(), "sum");
  }

  private static void joinInTime(PCollection<Row> left, PCollection<Row> right) {
    left.apply("Stored", TemporalJoin.with(right, Duration.millis(1)).on("k"));
  }

  @Test
  public void aCountIsNotMistakenForAConstantField() {
    assertStores(
        List.of("[-2]"),
        "groups",
        pipeline ->
            withConstant(inEngine(pipeline, "Rows"), 1)
                .apply(
                    "Stored",
                    Group.<Row>byFieldNames("k").aggregateField("a", Count.combineFn(), "count")));
  }

  @Test
  public void theSidesOfATemporalJoinAreNotMistakenForConstantFields() {
    assertStores(
        List.of("[-1, 0, 1, 2]", "[-2, 0, 1, 2]"),
        "timelines",
        pipeline ->
            joinInTime(
                withConstant(inEngine(pipeline, "Left"), 0),
                withConstant(inEngine(pipeline, "Right"), 1)));
  }

  @Test
  public void aCopyOfAFieldHasItsOwnIndex() {
    assertStores(
        List.of("[2]"),
        "groups",
        pipeline ->
            inJava(pipeline, "Rows")
                .apply(SqlTransform.query("SELECT k, a, a AS b FROM PCOLLECTION"))
                .apply("Stored", sumOf("b")));
  }

  private static Consumer<Pipeline> sumAfterSelectingTwice(String field) {
    return pipeline ->
        inEngine(pipeline, "Rows")
            .apply(Select.<Row>fieldNames("k", "a").withFieldNameAs("a", "b"))
            .apply("Stored", sumOf(field));
  }

  /** The release at commit 77d361b described the sum of b just as it did the sum of a. */
  @Test
  public void aSnapshotMayNameTheFirstCopyOfAFieldThatIsSelectedTwice() {
    assertStores(List.of("[1]"), "groups", sumAfterSelectingTwice("a"));
    assertStores(List.of("[2]"), "groups", sumAfterSelectingTwice("b"));
    for (String field : List.of("a", "b")) {
      List<Part> stored = partsOf(sumAfterSelectingTwice(field));
      Manifest snapshot = Manifest.newBuilder().addAllParts(stored).build();
      assertEquals(stored, partsOf(sumAfterSelectingTwice("b"), snapshot));
    }
  }

  /** Returns the step and role of each queue that a join has, in the plan's order. */
  private static List<String> queuesOf(
      BiConsumer<PCollection<Row>, PCollection<Row>> join, boolean javaLeft, boolean javaRight) {
    return partsOf(
            pipeline ->
                join.accept(
                    javaLeft ? inJava(pipeline, "Left") : inEngine(pipeline, "Left"),
                    javaRight ? inJava(pipeline, "Right") : inEngine(pipeline, "Right")))
        .stream()
        .filter(part -> part.getStep().startsWith("Stored") && part.getRole().startsWith("queue"))
        .map(part -> part.getStep() + ": " + part.getRole())
        .toList();
  }

  private static void assertQueuesKeepTheirNames(
      BiConsumer<PCollection<Row>, PCollection<Row>> join,
      String left,
      String right,
      String results) {
    assertEquals(List.of(left, right, results), queuesOf(join, true, true));
    assertEquals(List.of(right, results), queuesOf(join, false, true));
    assertEquals(List.of(left, results), queuesOf(join, true, false));
    assertEquals(List.of(results), queuesOf(join, false, false));
  }

  @Test
  public void theQueuesOfATemporalJoinKeepTheirRoles() {
    assertQueuesKeepTheirNames(
        StateFormatsTest::joinInTime,
        "Stored/Pairs: queue",
        "Stored/Pairs: queue 2",
        "Stored/Pairs: queue 3");
  }

  @Test
  public void theQueuesOfAJoinAreNamedByTheirSides() {
    String join = "Stored/CoGroup.ExpandCrossProduct";
    assertQueuesKeepTheirNames(
        (left, right) -> left.apply("Stored", Join.<Row, Row>innerJoin(right).using("k")),
        join + "/Input lhs: queue",
        join + "/Input rhs: queue",
        join + ": queue");
  }

  /** Asserts that the step has so many queues with a format, and that none counts as state. */
  private static void assertQueuesAreStateless(int count, String step, Consumer<Pipeline> steps) {
    List<Part> queues =
        partsOf(steps).stream()
            .filter(part -> part.getStep().startsWith(step) && part.getRole().startsWith("queue"))
            .filter(part -> part.getStateSchemaCount() > 0)
            .toList();
    assertEquals(queues.toString(), count, queues.size());
    assertTrue(queues.toString(), queues.stream().noneMatch(Part::getHasState));
  }

  @Test
  public void aQueueIsStateOnAClusterOnlyIfRowsCanWaitInIt() throws IOException {
    List<Part> parts =
        partsOf(
            pipeline -> {
              // Only a job that takes checkpoints keeps input until it is stable.
              pipeline.getOptions().as(StreamBoxOptions.class).setStreamboxCheckpointDir("unused");
              Faults.drawnAndSeen(
                  pipeline
                      .apply("Stream", GenerateSequence.from(0))
                      .apply(Reshuffle.viaRandomKey()));
              inJava(pipeline, "Left")
                  .apply(
                      "Join",
                      Join.<Row, Row>innerBroadcastJoin(inJava(pipeline, "Right")).using("k"));
            });
    byte[] stored = Manifest.newBuilder().addAllParts(parts).build().toByteArray();
    assertEquals(parts, StateSchemas.parse(stored).getPartsList());
    assertEquals(
        List.of(
            "Reshuffle.ViaRandomKey/Reshuffle: false",
            "ParDo(Stable)/ParMultiDo(Stable): true",
            "Join/CoGroup.ExpandCrossProduct/Input lhs: false",
            "Join/CoGroup.ExpandCrossProduct/Input rhs: false",
            "Join/CoGroup.ExpandCrossProduct/Probe: true"),
        parts.stream()
            .filter(part -> part.getRole().startsWith("queue"))
            .map(part -> part.getStep() + ": " + part.getHasState())
            .toList());
  }

  @Test
  public void theQueueOfAParquetScanIsNoStateOnACluster() {
    assertQueuesAreStateless(
        1,
        "Scan",
        pipeline ->
            pipeline
                .apply(
                    "Scan",
                    ParquetIO.read(AvroUtils.toAvroSchema(SCHEMA))
                        .withBeamSchemas(true)
                        .from("unread.parquet"))
                .apply(sumOf("a")));
  }

  @Test
  public void theQueuesOfParsersAndJoinsAreNoStateOnACluster() {
    assertQueuesAreStateless(3, "Parse", pipeline -> inEngine(pipeline, "Rows").apply(sumOf("a")));
    assertQueuesAreStateless(
        3,
        "Parse",
        pipeline ->
            pipeline
                .apply(Create.of("1,2"))
                .apply(
                    "Parse",
                    CsvIO.parseRows(
                        SCHEMA,
                        CSVFormat.DEFAULT
                            .withHeader("k", "a")
                            .withAllowDuplicateHeaderNames(false)))
                .getOutput()
                .apply(sumOf("a")));
    assertQueuesAreStateless(
        2,
        "Join/CoGroup.ExpandCrossProduct/Input",
        pipeline ->
            inJava(pipeline, "Left")
                .apply("Join", Join.<Row, Row>innerJoin(inJava(pipeline, "Right")).using("k")));
  }
}
