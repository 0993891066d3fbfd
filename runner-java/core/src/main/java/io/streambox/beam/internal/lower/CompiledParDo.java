package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.beam.dofn.Deduplication;
import io.streambox.beam.internal.codec.Immutability;
import io.streambox.beam.internal.logical.DoFnSpec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.UserState;
import io.streambox.beam.internal.proto.StateRules;
import io.streambox.beam.internal.step.LibraryFunction;
import io.streambox.beam.internal.step.StepFactory;
import io.streambox.beam.internal.step.pardo.ParDoStep;
import io.streambox.beam.internal.step.rowio.RowSink;
import io.streambox.beam.internal.step.sideinput.SideInputs;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/** Lowers a Java ParDo to compiled steps. */
final class CompiledParDo extends ParDoLowering {
  private final DoFnSpec.JavaDoFn java;

  /** The tags of the outputs in the order in which the step has them, with the main tag first. */
  private final List<String> tags;

  CompiledParDo(ParDoOperator parDo, Lowering lowering) {
    super(parDo, lowering);
    java = parDo.fn().requireJava();
    tags = new ArrayList<>(parDo.taggedOutputs().keySet());
    Collections.swap(tags, 0, tags.indexOf(java.mainOutputTag()));
  }

  @Override
  void addSteps() {
    // The function in a library transform, such as MapElements, is called without its DoFn.
    StepFactory directCall = sideInputs.isEmpty() ? LibraryFunction.stepFor(java.doFn()) : null;
    if (directCall != null) {
      addLastStep("function called directly", encodings -> directCall, parDo.input());
      return;
    }
    UserState state = parDo.fn().state();
    Deduplication deduplication = Deduplication.of(java.doFn());
    if (state != null && deduplication != null && parDo.input().windowing().isGlobal()) {
      addDeduplication(deduplication, state);
      return;
    }
    ParDoStep steps =
        new ParDoStep(
            java.doFn(),
            java.schemas(),
            tags.stream()
                .map(tag -> new ParDoStep.Output(tag, parDo.output(tag).type().coder()))
                .toList());
    if (state != null) {
      long allowedLateness = parDo.input().panes().allowedLateness();
      addLastStep(
          "stateful",
          encodings ->
              steps.stateful(
                  sideInputs.forJava(/* handBack= */ null, encodings),
                  state.declarations(),
                  allowedLateness),
          startStatefulStage(parDo.input(), state));
      return;
    }
    // A ParDo with side inputs starts a stage, which hands back the elements whose side inputs are
    // not ready.
    StageStart waiting = sideInputs.isEmpty() ? null : startWaitingStage(name, parDo.input());
    Edge input = waiting == null ? parDo.input() : waiting.elements();
    Function<Encodings, SideInputs> javaSideInputs =
        encodings -> sideInputs.forJava(waiting == null ? null : waiting.rows(), encodings);
    DoFnSpec.Restrictions restrictions = parDo.fn().restrictions();
    if (restrictions == null) {
      addLastStep("", javaSideInputs.andThen(steps::plain), input);
      return;
    }
    // A splittable DoFn is two steps. The first pairs each element with its restrictions. The
    // second processes those in a new stage, and hands back what is left of them.
    Edge paired = newPairedEdge(input, restrictions);
    graph.addCompiled(
        Placement.compiled(name, "makes restrictions"),
        javaSideInputs.andThen(steps::initialRestrictions),
        input,
        List.of(paired));
    StageStart start = startSplittableStage(paired, sideInputs);
    addLastStep(
        "splittable",
        encodings ->
            steps.processRestrictions(
                sideInputs.forJava(/* handBack= */ null, encodings),
                new RowSink(encodings.formatOf(start.rows())),
                restrictions.bounded()),
        start.elements());
  }

  /**
   * Has the engine do the work of Beam's Deduplicate, which it can in the global window. The DoFn
   * is then never called, and its step only passes on the elements that the engine has kept.
   */
  private void addDeduplication(Deduplication deduplication, UserState state) {
    StateRules.Builder rules = StateRules.newBuilder();
    rules
        .getDeduplicateBuilder()
        .setDuration(deduplication.durationMillis())
        .setInEventTime(deduplication.inEventTime());
    addLastStep(
        "reads the rows that pass",
        encodings -> (context, receivers) -> receivers.get(0),
        startStatefulStage(parDo.input(), state, rules, "drops duplicates"));
  }

  /** Adds the step that makes the ParDo's outputs. {@code detail} is what EXPLAIN says of it. */
  private void addLastStep(String detail, Function<Encodings, StepFactory> step, Edge input) {
    List<Edge> outputs = tags.stream().map(parDo::output).toList();
    graph.addCompiled(Placement.compiled(name, detail), step, input, outputs);
    if (hasMutableState() || sideInputs.hasMutableValues()) {
      // An output may then share a mutable object with the state or a side input.
      outputs.forEach(graph::noteRetainedObjects);
    }
  }

  private boolean hasMutableState() {
    UserState state = parDo.fn().state();
    return state != null
        && state.variables().stream()
            .flatMap(variable -> variable.types().stream())
            .anyMatch(type -> !Immutability.of(type.coder()));
  }
}
