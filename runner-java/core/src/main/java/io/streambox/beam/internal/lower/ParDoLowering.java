package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.logical.DoFnSpec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.StateId;
import io.streambox.beam.internal.logical.UserState;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.proto.StateRules;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Lowers a ParDo. This class adds the engine's nodes, which are the same whether the DoFn is
 * compiled or in an SDK harness. Its two subclasses add the steps. A ParDo with side inputs, state
 * or restrictions starts a stage, though one with only side inputs may be fused with its producer
 * while the job runs, or by {@link ReadFusion}.
 */
abstract sealed class ParDoLowering permits CompiledParDo, HarnessParDo {
  /**
   * The elements that start a stage, and the channel through which the stage can hand them back.
   */
  record StageStart(Edge elements, RowChannel rows) {}

  final ParDoOperator parDo;
  final String name;
  final Lowering lowering;
  final PhysicalGraph graph;
  final SideInputPlan sideInputs;

  ParDoLowering(ParDoOperator parDo, Lowering lowering) {
    this.parDo = parDo;
    this.name = parDo.name();
    this.lowering = lowering;
    this.graph = lowering.graph;
    this.sideInputs = sideInputsOf(parDo);
  }

  final SideInputPlan sideInputsOf(ParDoOperator reader) {
    return SideInputPlan.of(reader, lowering.views, graph.sideInputCaches(), lowering.settings);
  }

  static void add(ParDoOperator parDo, Lowering lowering) {
    (parDo.fn().usesHarness()
            ? new HarnessParDo(parDo, lowering)
            : new CompiledParDo(parDo, lowering))
        .addSteps();
    if (parDo.needs().contains(ParDoOperator.Need.THREAD_FOR_EACH_ELEMENT)) {
      // The DoFn blocks on each element. Its stages take one row in each task, and may use spare
      // threads, so that the elements wait concurrently.
      for (EngineNode node : lowering.graph.nodesMaking(parDo.input())) {
        if (node.spec.hasStage()) {
          node.spec.getStageBuilder().setTakesSpareThreads(true).setMaxTaskRows(1);
        }
      }
    }
  }

  abstract void addSteps();

  /** {@code reason} is why the stage needs a node, which EXPLAIN prints after "writes rows, ". */
  private StageStart startStage(StateId stateId, String reason, Stage.Builder stage, Edge input) {
    Edge elements = graph.newEdge(input, input.type());
    return new StageStart(elements, graph.passThrough(stateId, reason, stage, input, elements));
  }

  /**
   * Starts a compiled stage that reads the side inputs, and hands back the elements whose side
   * inputs are not ready.
   */
  StageStart startWaitingStage(String stageName, Edge input) {
    StageStart start =
        startStage(
            StateId.queue(stageName), "to wait for side inputs", sideInputs.newStage(), input);
    start.rows().node().waitingElements = start.elements();
    return start;
  }

  /**
   * Returns the elements of {@code input}, each once its windows of the side inputs can be read.
   * This goes before a stage that cannot hand elements back: a stateful one, or one in a harness.
   */
  Edge whenSideInputsAreReady(String stageName, Edge input) {
    if (!sideInputs.becomeReadyByWindow()) {
      // Any side inputs are needed whole, and the stage's own node can wait for that.
      return input;
    }
    StageStart waiting = startWaitingStage(stageName, input);
    Edge ready = graph.newEdge(input, input.type());
    graph.addCompiled(
        Placement.compiled(stageName, "waits for side inputs"),
        encodings -> sideInputs.forJava(waiting.rows(), encodings).gate(),
        waiting.elements(),
        List.of(ready));
    return ready;
  }

  /** Sends KVs to a new node that keeps their state, and returns the input edge of its stage. */
  Edge startStatefulStage(Edge pairs, UserState state) {
    return startStatefulStage(pairs, state, StateRules.newBuilder(), "keeps state and timers");
  }

  /**
   * Starts a stateful stage. {@code rules} has any special settings of the node that keeps the
   * state, and this fills in the rest. {@code detail} is what EXPLAIN says of that node.
   */
  Edge startStatefulStage(Edge pairs, UserState state, StateRules.Builder rules, String detail) {
    List<UserState.Variable> variables = state.variables();
    boolean hasOnWindowExpiration = !state.expiryFamily().isEmpty();
    rules
        .setWindowing(Windowings.expiring(pairs))
        .setBounded(pairs.bounded())
        .setReportsExpiry(hasOnWindowExpiration)
        .setExpiryMayBeLate(state.expiryMayBeLate())
        .setSortsByTime(state.sortsByTime())
        .addAllCollections(
            IntStream.range(0, variables.size())
                .filter(number -> variables.get(number).isCollection())
                .boxed()
                .toList());
    StageStart start =
        startStage(
            parDo.stateId(),
            "to their keys' state",
            sideInputs.newStage().setState(rules),
            whenSideInputsAreReady(name, pairs));
    EngineNode node = start.rows().node();
    node.declarations = state.declarations();
    if (!parDo.fn().usesHarness()) {
      // The coders are noted only so that EXPLAIN can describe their codecs.
      for (UserState.Variable variable : variables) {
        variable.types().forEach(type -> node.codecs.noteState(type.coder()));
      }
    }
    node.placements.add(Placement.inEngine(name, detail));
    // The state format goes by the DoFn's environment, even for the runner's own DoFns, which are
    // always compiled.
    boolean inHarness = parDo.fn().environment().usesHarness();
    node.declareStateFormatLazily(
        encodings -> state.format(inHarness).withLateness(pairs.panes().allowedLateness()));
    return start.elements();
  }

  /** Starts the stage that processes a splittable DoFn's restrictions, and reads {@code sides}. */
  StageStart startSplittableStage(Edge restrictions, SideInputPlan sides) {
    return startStage(
        parDo.stateId(),
        "to share restrictions among the threads",
        sides.newStage().setSplittable(true),
        restrictions);
  }

  /** Returns a new edge of {@code KV<element, KV<restriction, watermark estimator state>>}. */
  Edge newPairedEdge(Edge input, DoFnSpec.Restrictions restrictions) {
    return graph.newEdge(input, ElementType.kv(parDo.input().type(), restrictions.type()));
  }
}
