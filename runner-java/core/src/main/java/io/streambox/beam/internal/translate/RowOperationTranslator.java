package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.ingress.IngressTransforms;
import io.streambox.beam.internal.proto.Grouping;
import io.streambox.beam.internal.proto.Ingress;
import io.streambox.beam.internal.proto.NativeSource;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.RowColumn;
import io.streambox.beam.internal.proto.RowPlan;
import io.streambox.beam.internal.proto.RowSchema;
import io.streambox.beam.internal.proto.RowSummary;
import io.streambox.beam.internal.proto.Timelines;
import io.streambox.beam.internal.rows.JoinRows;
import io.streambox.beam.internal.rows.LastRows;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.LookUpRows;
import io.streambox.beam.internal.rows.RowOperation;
import io.streambox.beam.internal.rows.RowOperations;
import io.streambox.beam.internal.rows.SummarizeRows;
import io.streambox.beam.internal.rows.TestRows;
import io.streambox.beam.transforms.StreamIO;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** The transforms of {@code io.streambox.beam.transforms}. Any that it declines is expanded. */
final class RowOperationTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of();
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        new Capability(
            "`StreamIO.read`, `Summarize`, `TemporalJoin`, `LastN`",
            "native",
            "fnapi",
            "Java only"),
        new Capability(
            "`Where`, `LookUp`",
            "native",
            "fnapi",
            "Java only. Compiled if Java makes their input"));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) {
    if (!transform.getSpec().getUrn().equals(RowOperations.URN)
        || !JavaCode.isIn(job.components.lastLeafOf(transform))
        || job.needsHarness(job.environmentOf(transform))
        || !transform.getInputsMap().values().stream().allMatch(job::produces)) {
      return false;
    }
    Object payload =
        JavaSerialization.fromBytes(transform.getSpec().getPayload().toByteArray(), "transform");
    if (!(payload instanceof RowOperation operation)) {
      return addSource(transform, IngressTransforms.describe(payload), job);
    }
    String name = transform.getUniqueName();
    Dataset output = job.components.onlyOutput(transform);
    if (!job.rowPlans.holds(output, Leaf.describe(Leaf.allOf(operation.outputSchema())))) {
      return false;
    } else if (operation instanceof JoinRows join) {
      addJoin(transform, join, output, job);
      return true;
    }
    Dataset input = job.components.onlyInput(transform);
    List<RowFeed> feeds = job.rowPlans.feedsOf(input);
    if (operation instanceof SummarizeRows summarize) {
      addSummary(name, summarize, input, output, job);
    } else if (operation instanceof LastRows last) {
      addLastRows(name, last, input, output, job);
    } else if (feeds.isEmpty()) {
      // Encoding a row costs more than testing it where it is.
      return false;
    } else if (operation instanceof TestRows test) {
      job.rowPlans.extend(
          feeds,
          Placement.inEngine(name, "tests " + test.field.name()),
          feed -> feed.then(test.describe().setColumn(feed.columnOf(test.field))),
          output);
    } else {
      LookUpRows lookUp = (LookUpRows) operation;
      job.rowPlans.extend(
          feeds,
          Placement.inEngine(name, "looks up"),
          feed -> feed.then(lookUp.describe().addAllKey(feed.columnsOf(lookUp.key.leaves()))),
          output);
    }
    return true;
  }

  private static boolean addSource(
      RunnerApi.PTransform transform, Ingress ingress, Translation job) {
    Map<String, String> outputs = transform.getOutputsMap();
    String lettersId = outputs.get("deadLetters");
    Dataset letters = lettersId == null ? null : job.components.dataset(lettersId);
    Dataset rows =
        letters == null
            ? job.components.onlyOutput(transform)
            : job.components.dataset(transform.getOutputsOrThrow("rows"));
    RowSchema letter = Leaf.describe(Leaf.allOf(StreamIO.DEAD_LETTER_SCHEMA));
    RowSchema.Builder unnamed = ingress.getSchema().toBuilder();
    unnamed.getFieldsBuilderList().forEach(RowSchema.Field.Builder::clearName);
    if (!job.rowPlans.holds(rows, unnamed.build())
        || (letters != null && !job.rowPlans.holds(letters, letter))) {
      return false;
    }
    int node =
        job.graph.addNode(
            Placement.inEngine(transform.getUniqueName(), "receives at " + ingress.getAddress()),
            Node.newBuilder()
                .setNativeSource(
                    NativeSource.newBuilder()
                        .setIngress(
                            ingress.toBuilder()
                                .setAllowsOtherUsers(job.settings.allowsOtherUsers()))));
    NativeSource.Builder source = job.graph.nodes.get(node).getNativeSourceBuilder();
    RowSchema noKeys = RowSchema.getDefaultInstance();
    job.rowPlans.put(
        rows, List.of(RowFeed.start(node, source::addBranches, noKeys, ingress.getSchema())));
    if (letters != null) {
      RowPlan.Builder plan = source.getDeadLettersBuilder().setValues(letter);
      job.rowPlans.put(letters, List.of(RowFeed.start(node, plan::addBranches, noKeys, letter)));
    }
    return true;
  }

  private static void addSummary(
      String name, SummarizeRows summarize, Dataset input, Dataset output, Translation job) {
    List<Leaf> key = summarize.key.leaves();
    List<Leaf> fields =
        summarize.measures.stream().map(SummarizeRows.Measure::field).distinct().toList();
    List<RowFeed> feeds =
        job.rowPlans.reach(name, input, Stream.concat(key.stream(), fields.stream()).toList());
    Groupings grouping =
        new Groupings(
            job, name, input, Grouping.Reduction.ALL_VALUES, Groupings.Values.ELEMENTS, "groups");
    job.rowPlans.write(input, feeds, grouping.node, key, feed -> feed.columnsOf(fields));

    List<Leaf> results = job.rowPlans.leavesOf(output);
    RowPlan.Builder plan =
        RowPlan.newBuilder()
            .setKeys(Leaf.describe(key))
            .setValues(Leaf.describe(results.subList(key.size(), results.size())));
    RowSummary.Builder summary = plan.getSummaryBuilder().setValues(Leaf.describe(fields));
    for (SummarizeRows.Measure measure : summarize.measures) {
      RowSummary.Measure.Builder added =
          summary.addMeasuresBuilder().setField(fields.indexOf(measure.field()));
      Optional.ofNullable(measure.percentile()).ifPresent(added::setPercentile);
    }
    job.rowPlans.put(output, List.of(job.rowPlans.startAt(grouping.addReadingNode(), plan)));
    job.graph.placeInLastNode(Placement.inEngine(name, "measures each group"));
  }

  private static void addJoin(
      RunnerApi.PTransform transform, JoinRows join, Dataset output, Translation job) {
    String name = transform.getUniqueName();
    Map<String, String> inputs = new HashMap<>(transform.getInputsMap());
    Dataset right = job.components.dataset(Objects.requireNonNull(inputs.remove(JoinRows.RIGHT)));
    Dataset left = job.components.dataset(inputs.values().iterator().next());
    List<RowFeed> lefts = job.rowPlans.reach(name, left, job.rowPlans.leavesOf(left));
    List<RowFeed> rights = job.rowPlans.reach(name, right, job.rowPlans.leavesOf(right));
    Timelines.Builder timelines = Timelines.newBuilder().setBounded(output.bounded());
    timelines.getJoinBuilder().setDistance(join.distanceMillis);
    int node =
        job.graph.addNode(
            Placement.inEngine(name, "symmetric hash join"),
            Node.newBuilder().setTimelines(timelines));
    job.rowPlans.write(left, lefts, node, join.leftKey.leaves(), feed -> onSide(0, feed));
    job.rowPlans.write(right, rights, node, join.rightKey.leaves(), feed -> onSide(1, feed));
    readTimelines(name, node, 0, output, job);
  }

  private static List<RowColumn> onSide(int side, RowFeed feed) {
    return Stream.concat(Stream.of(RowFeed.constant(side)), feed.columns().stream()).toList();
  }

  private static void addLastRows(
      String name, LastRows last, Dataset input, Dataset output, Translation job) {
    List<RowFeed> feeds = job.rowPlans.reach(name, input, job.rowPlans.leavesOf(input));
    Timelines.Builder timelines = Timelines.newBuilder().setBounded(input.bounded());
    timelines.getLastRowsBuilder().setCount(last.count).setEvery(last.every);
    int node =
        job.graph.addNode(
            Placement.inEngine(name, "keeps the last " + last.count),
            Node.newBuilder().setTimelines(timelines));
    job.rowPlans.write(input, feeds, node, last.key.leaves(), RowFeed::columns);
    readTimelines(name, node, last.key.leaves().size(), output, job);
  }

  private static void readTimelines(
      String name, int node, int keyFields, Dataset output, Translation job) {
    List<Leaf> leaves = job.rowPlans.leavesOf(output);
    RowPlan.Builder plan =
        RowPlan.newBuilder()
            .setKeys(Leaf.describe(leaves.subList(0, keyFields)))
            .setValues(Leaf.describe(leaves.subList(keyFields, leaves.size())));
    job.rowPlans.put(
        output, List.of(job.rowPlans.startAt(job.rowPlans.addStage(name, node), plan)));
  }
}
