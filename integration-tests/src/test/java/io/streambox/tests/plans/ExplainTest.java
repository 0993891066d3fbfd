package io.streambox.tests.plans;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.AtomicCoder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.Latest;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Redistribute;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.ToString;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.transforms.join.CoGroupByKey;
import org.apache.beam.sdk.transforms.join.KeyedPCollectionTuple;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.junit.Test;

/**
 * What {@code --streamboxExplain} prints by default: a folded plan, in which the parts of each of
 * Beam's own composite transforms share one line.
 */
public class ExplainTest {
  /** Without this flag, {@link PlanOnlyRunner} gives the plan unfolded. */
  private static final String FOLDED = "--streamboxExplain";

  private static void plan(Consumer<Pipeline> pipeline, String[] flags) {
    Pipeline p = Pipeline.create(PipelineOptionsFactory.fromArgs(flags).create());
    pipeline.accept(p);
    p.run();
  }

  /** Returns the lines of the plan, which the runner throws instead of running the pipeline. */
  private static List<String> explain(Consumer<Pipeline> pipeline, String... extra) {
    String[] flags =
        Stream.concat(Stream.of("--runner=" + PlanOnlyRunner.class.getName()), Stream.of(extra))
            .toArray(String[]::new);
    return assertThrows(PlanOnlyRunner.Planned.class, () -> plan(pipeline, flags))
        .getMessage()
        .lines()
        .toList();
  }

  private static void assertHasLine(List<String> plan, String pattern) {
    assertTrue(String.join("\n", plan), plan.stream().anyMatch(line -> line.matches(pattern)));
  }

  private static PCollection<KV<String, String>> readKeyed(Pipeline p, String name) {
    return p.apply("Read" + name, TextIO.read().from("/in/" + name))
        .apply(
            "Key" + name,
            WithKeys.of((String line) -> line.substring(0, 1))
                .withKeyType(TypeDescriptors.strings()));
  }

  private static void joinAndCount(Pipeline p) {
    PCollection<String> joined =
        KeyedPCollectionTuple.of("orders", readKeyed(p, "Orders"))
            .and("customers", readKeyed(p, "Customers"))
            .apply("Join", CoGroupByKey.create())
            .apply("Format", MapElements.into(TypeDescriptors.strings()).via(KV::getKey));
    joined.apply("WriteJoined", TextIO.write().to("/out/joined"));
    joined
        .apply("Count", Count.perElement())
        .apply("ToString", ToString.kvs())
        .apply("WriteCounts", TextIO.write().to("/out/counts"));
  }

  @Test
  public void aShortPipelineHasAShortPlan() throws IOException {
    new GoldenPlan(Path.of("src/test/resources/plans"), "folded")
        .add("auto", flags -> plan(ExplainTest::joinAndCount, flags), FOLDED)
        .add("fnapi", flags -> plan(ExplainTest::joinAndCount, flags), FOLDED, GoldenPlan.FN_API)
        .check();
    assertTrue(explain(ExplainTest::joinAndCount, FOLDED).size() < 30);
  }

  @Test
  public void anExperimentUnfoldsIt() {
    assertEquals(
        explain(ExplainTest::joinAndCount),
        explain(ExplainTest::joinAndCount, FOLDED, "--experiments=streambox_unfolded_plan"));
  }

  private static final class CountAll extends PTransform<PCollection<Long>, PCollection<Long>> {
    @Override
    public PCollection<Long> expand(PCollection<Long> input) {
      return input.apply("Inner", Combine.globally(Count.<Long>combineFn()).withoutDefaults());
    }
  }

  @Test
  public void aUsersCompositeIsNotFolded() {
    SerializableFunction<PCollection<Long>, PCollection<Long>> expand =
        input -> input.apply("Inner", Combine.globally(Count.<Long>combineFn()).withoutDefaults());
    List<String> plan =
        explain(
            p ->
                p.apply(GenerateSequence.from(0).to(1))
                    .apply("Subclass", new CountAll())
                    .apply("Composed", PTransform.compose(expand)),
            FOLDED);
    assertHasLine(plan, " +native +Subclass/Inner -- count.*");
    assertHasLine(plan, " +native +Composed/Inner -- count.*");
  }

  private static final class StatefulFn extends DoFn<KV<String, Long>, Void> {
    @SuppressWarnings("unused") // Beam finds it by its annotation.
    @StateId("last")
    private final StateSpec<ValueState<Long>> spec = StateSpecs.value();

    @ProcessElement
    public void process(@Element KV<String, Long> sum, @StateId("last") ValueState<Long> last) {
      last.write(sum.getValue());
    }
  }

  @Test
  public void aUsersDoFnIsNotFoldedEvenIfItHasNodesToItself() {
    List<String> plan =
        explain(
            p ->
                p.apply(Create.of(KV.of("key", 1L)))
                    .apply(Sum.longsPerKey())
                    .apply("Mine", ParDo.of(new StatefulFn())),
            FOLDED);
    assertEquals(List.of(), plan.stream().filter(line -> line.contains(" nodes of ")).toList());
    assertHasLine(plan, " +native +Mine -- keeps state and timers");
    assertHasLine(plan, " +compiled +Mine -- stateful");
  }

  @Test
  public void aBoundedRedistributionByKeyHasACodec() {
    List<String> plan =
        explain(p -> p.apply(Create.of(KV.of("key", 1L))).apply(Redistribute.byKey()), FOLDED);
    assertEquals(List.of(), plan.stream().filter(line -> line.contains("slow:")).toList());
  }

  private static final class HandWrittenCoder extends AtomicCoder<String> {
    @Override
    public void encode(String value, OutputStream out) throws IOException {
      StringUtf8Coder.of().encode(value, out);
    }

    @Override
    public String decode(InputStream in) throws IOException {
      return StringUtf8Coder.of().decode(in);
    }
  }

  @Test
  public void aSlowCodecIsExplainedAtItsNodeEvenIfThatIsFolded() {
    Consumer<Pipeline> pipeline =
        p -> {
          PCollection<String> lines =
              p.apply(TextIO.read().from("/in")).setCoder(new HandWrittenCoder());
          lines.apply(TextIO.write().to("/out").withNumShards(2));
          lines
              .apply(WithKeys.of("key"))
              .setCoder(KvCoder.of(StringUtf8Coder.of(), new HandWrittenCoder()))
              .apply(GroupByKey.create());
        };
    List<String> plan = explain(pipeline, FOLDED);
    assertHasLine(plan, ".* -- rows: KV<StringUtf8, HandWrittenCoder>; slow: .*HandWrittenCoder");
    assertHasLine(plan, ".* nodes of .* slow: .*there is no codec for HandWrittenCoder.*");
  }

  @Test
  public void aFileSinksRecordOfEachFileIsNotCalledSlow() {
    List<String> plan = explain(ExplainTest::joinAndCount);
    assertHasLine(plan, ".* -- rows: .*FileResultCoder.*");
    assertEquals(List.of(), plan.stream().filter(line -> line.contains("slow:")).toList());
  }

  /** The pipeline is only planned, so nothing connects to the cluster. */
  @Test
  public void aStepWithSideInputsSaysWhetherItIsFused() {
    Consumer<Pipeline> pipeline =
        p -> {
          PCollection<Long> numbers = p.apply(GenerateSequence.from(0).to(1));
          numbers.apply(
              "Reader", ParDo.of(new DiscardFn()).withSideInputs(numbers.apply(View.asIterable())));
        };
    assertHasLine(explain(pipeline, FOLDED), " +compiled +Reader -- .*; fused once they are ready");
    assertHasLine(
        explain(pipeline, FOLDED, "--flinkMaster=127.0.0.1:8081"),
        " +compiled +Reader -- .*; not fused, since Flink .*");
  }

  private static final class DiscardFn extends DoFn<Long, Void> {
    @ProcessElement
    public void process() {}
  }

  @Test
  public void aFoldedLineShowsItsFallbacks() {
    Consumer<Pipeline> pipeline =
        p -> p.apply(GenerateSequence.from(0).to(1)).apply("Last", Latest.globally());
    assertHasLine(explain(pipeline, FOLDED), " +compiled +Last -- .*is not a native aggregate.*");
    assertHasLine(
        explain(pipeline, FOLDED, GoldenPlan.FN_API), " +fnapi +Last -- .*streamboxStages=fnapi.*");
  }

  @Test
  public void eachOperatorOfAQueryHasItsOwnLine() {
    Schema schema = Schema.builder().addInt64Field("n").build();
    List<String> plan =
        explain(
            p ->
                p.apply(Create.empty(schema))
                    .apply(
                        "Query",
                        SqlTransform.query(
                            "SELECT LN(COUNT(*)) FROM PCOLLECTION WHERE n > 0 GROUP BY n")),
            FOLDED);
    assertHasLine(plan, " +native +Query/Calc1 -- tests n.*");
    assertHasLine(plan, " +native +Query/Aggregate1 -- .*count.*");
    assertHasLine(plan, " +compiled +Query/Calc2 -- not native, since .*LN.*");
  }
}
