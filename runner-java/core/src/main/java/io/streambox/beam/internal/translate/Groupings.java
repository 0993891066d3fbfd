package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.proto.Grouping;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Output;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.proto.TriggeredGrouping;
import io.streambox.beam.internal.step.MergeWindowsStep;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** Adds grouping nodes, and the stages that read them and answer their questions. */
final class Groupings {
  /** Past this, a window's accumulators are merged while it is open, since they would pile up. */
  private static final long LONGEST_UNMERGED_WINDOW_MILLIS = 10_000;

  /** What a grouping's values are. */
  enum Values {
    ELEMENTS,
    ACCUMULATORS
  }

  private final Translation job;
  private final String name;
  private final Dataset input;
  private final boolean triggered;
  final int node;

  /** Adds the node. It sorts and merges where a window fires once, and keeps cells otherwise. */
  Groupings(
      Translation job,
      String name,
      Dataset input,
      Grouping.Reduction reduction,
      Values values,
      String detail) {
    this.job = job;
    this.name = name;
    this.input = input;
    this.triggered = !closesOnce(input) || (values == Values.ACCUMULATORS && gathersForLong(input));
    if (!triggered) {
      Grouping.Builder grouping =
          Grouping.newBuilder()
              .setWindowing(Windowings.closing(input))
              .setReduction(reduction)
              .setMode(job.settings.groupingMode());
      node =
          job.graph.addNode(
              Placement.inEngine(name, detail + ", by sort and merge"),
              Node.newBuilder().setGrouping(grouping));
      return;
    }
    TriggeredGrouping.Builder grouping =
        Windowings.triggered(input)
            .setReduction(reduction)
            .setValuesAreAccumulators(values == Values.ACCUMULATORS);
    if (job.views.isOnlyForViews(name)) {
      grouping.clearEmitsEmptyOnTimePane().clearEmitsEmptyLastPane();
    }
    String how =
        grouping.getMerging() == TriggeredGrouping.Merging.OVERLAPPING
            ? ", in sessions"
            : ", with triggers";
    node =
        job.graph.addNode(
            Placement.inEngine(name, detail + how),
            Node.newBuilder()
                .setTriggeredGrouping(grouping)
                .setTakesWholeBundles(!input.bounded() && !Windowings.firesOnce(input)));
    if (grouping.getMerging() == TriggeredGrouping.Merging.BY_HOST) {
      addWindowMerging();
    }
  }

  /** Whether elements windowed so can be grouped without keeping cells. */
  static boolean closesOnce(Dataset input) {
    return !input.windowsMerge()
        && Windowings.firesOnce(input)
        && input.strategy().getOutputTime() == RunnerApi.OutputTime.Enum.END_OF_WINDOW;
  }

  /** For a reduction that only a grouping of windows that close once can do. */
  Grouping.Builder untriggered() {
    return job.graph.nodes.get(node).getGroupingBuilder();
  }

  /** A stream's stage gives an accumulator a key for each of its short bundles. */
  private static boolean gathersForLong(Dataset input) {
    WindowAssigner assigner = WindowAssigner.of(input.windowFn());
    return !input.bounded()
        && (assigner == null || assigner.size() > LONGEST_UNMERGED_WINDOW_MILLIS);
  }

  boolean mayAskAboutAccumulators() {
    return triggered;
  }

  /** Adds the stage node that takes the results, and returns its id. */
  int addReadingNode() {
    int stage =
        job.graph.addNode(
            name,
            Node.newBuilder()
                .setStage(Stage.getDefaultInstance())
                .addInputs(Output.newBuilder().setNode(node)));
    if (triggered) {
      job.graph.possibleOrders.put(stage, Stage.Order.BY_PRODUCER);
    }
    return stage;
  }

  /** Makes the groups of {@code pairs} start a stage, as {@code output}. */
  void readGroups(Rows pairs, Dataset output) {
    job.addReader(name, addReadingNode(), pairs.as(Rows.Form.GROUPS), output);
  }

  /**
   * Adds the stage for a kind of question. Questions and answers are KVs with a number as the key.
   *
   * @param step adds the step from the questions to the answers
   */
  void addAnswering(
      Task.Kind kind, Rows asked, String answerCoder, BiConsumer<Dataset, Dataset> step) {
    Coders coders = job.coders;
    String part = coders.valueOf(asked.data().coderId());
    Dataset numbered = job.components.inGlobalWindow(name, coders.kv(coders.varint(), part));
    Dataset questions =
        job.components.derive(numbered, coders.kv(coders.varint(), coders.iterable(part)));
    Dataset answers = job.components.derive(numbered, coders.kv(coders.varint(), answerCoder));
    job.graph.addReader(
        new JobPlan.StageKey(node, kind),
        new Rows(numbered, Rows.Form.GROUPS, true, asked.wireValues()),
        questions);
    step.accept(questions, answers);
    job.graph.addAnswer(name, new Rows(answers, Rows.Form.PAIRS, true, asked.wireValues()));
  }

  private void addWindowMerging() {
    Coders coders = job.coders;
    RunnerApi.WindowingStrategy strategy = input.strategy();
    String window = coders.wireWindow(strategy.getWindowCoderId());
    String windows = coders.iterable(window);
    Rows asked =
        new Rows(
            job.components.derive(input, coders.kv(coders.varint(), window)),
            Rows.Form.PAIRS,
            true,
            true);
    addAnswering(
        Task.Kind.MERGE_WINDOWS,
        asked,
        coders.kv(windows, coders.iterable(coders.kv(window, windows))),
        (questions, answers) -> {
          if (job.needsHarness(strategy.getEnvironmentId())) {
            job.graph.addPortable(
                job.inHarness(name, "merges windows"),
                Code.Portable.of(
                    PTransformTranslation.MERGE_WINDOWS_TRANSFORM_URN,
                    strategy.getWindowFn().toByteString(),
                    job.environment(strategy.getEnvironmentId()),
                    questions,
                    answers,
                    input.windowFn().getClass().getName()),
                questions);
          } else {
            job.graph.addCompiled(
                Placement.compiled(name, "merges windows"),
                new MergeWindowsStep(input.windowFn()),
                questions,
                List.of(answers.id()));
          }
        });
  }
}
