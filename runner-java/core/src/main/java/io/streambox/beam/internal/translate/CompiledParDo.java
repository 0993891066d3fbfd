package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.state.Layout;
import io.streambox.beam.internal.step.LibraryFunction;
import io.streambox.beam.internal.step.ParDoStep;
import io.streambox.beam.internal.step.RowSink;
import io.streambox.beam.internal.step.StepFactory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.util.construction.ParDoTranslation;

/** Adds a ParDo as compiled steps. One with side inputs, state or restrictions starts a stage. */
final class CompiledParDo {
  private final ParDoParts parDo;
  private final Translation job;
  private final List<String> outputIds = new ArrayList<>();
  private final List<ParDoStep.Output> outputs = new ArrayList<>();

  CompiledParDo(ParDoParts parDo, Translation job) throws IOException {
    this.parDo = parDo;
    this.job = job;
    List<String> tags = new ArrayList<>(parDo.transform.getOutputsMap().keySet());
    Collections.swap(
        tags, 0, tags.indexOf(ParDoTranslation.getMainOutputTag(parDo.payload).getId()));
    for (String tag : tags) {
      Dataset output = job.components.dataset(parDo.transform.getOutputsOrThrow(tag));
      outputIds.add(output.id());
      outputs.add(new ParDoStep.Output(tag, job.coders.get(output.coderId())));
    }
  }

  void add() {
    DoFn<?, ?> doFn =
        Objects.requireNonNull(parDo.doFn, "Only a Java DoFn can be in the environment EMBEDDED");
    StepFactory direct = parDo.sideInputs.isEmpty() ? LibraryFunction.stepFor(doFn) : null;
    if (direct != null) {
      addLast("function called directly", direct, parDo.input);
      return;
    }
    ParDoStep steps =
        new ParDoStep(doFn, ParDoTranslation.getSchemaInformation(parDo.payload), outputs);
    SideInputPlan sideInputs = parDo.sideInputs;
    if (parDo.isStateful()) {
      addLast(
          "stateful",
          steps.stateful(
              sideInputs.forJava(null), Layout.of(parDo.payload), parDo.input.allowedLateness()),
          parDo.startStatefulStage(parDo.input));
      return;
    }
    Dataset input = parDo.input;
    Rows waiting = job.graph.rowsForStage(input, Rows.Form.ELEMENTS);
    if (!sideInputs.isEmpty()) {
      input =
          job.graph.passThrough(
              parDo.name, "to wait for side inputs", waiting, sideInputs.newStage());
    }
    if (!parDo.isSplittable()) {
      addLast("", steps.plain(sideInputs.forJava(waiting)), input);
      return;
    }
    Dataset paired = job.components.derive(input, parDo.pairedCoder());
    job.graph.addCompiled(
        Placement.compiled(parDo.name, "makes restrictions"),
        steps.initialRestrictions(sideInputs.forJava(waiting)),
        input,
        List.of(paired.id()));
    Rows rows = job.graph.rowsForStage(paired, Rows.Form.ELEMENTS);
    addLast(
        "splittable",
        steps.processRestrictions(
            sideInputs.forJava(null),
            new RowSink(rows.forJava(job.coders)),
            parDo.isBoundedPerElement()),
        parDo.startSplittableStage(rows));
  }

  private void addLast(String detail, StepFactory step, Dataset input) {
    job.graph.addCompiled(Placement.compiled(parDo.name, detail), step, input, outputIds);
  }
}
