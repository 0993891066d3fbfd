package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.SpanCodec;
import io.streambox.beam.internal.fnapi.StageDescription;
import io.streambox.beam.internal.options.Recovery;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.state.Layout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.jspecify.annotations.Nullable;

/** Adds a ParDo as transforms for an SDK harness. */
final class PortableParDo {
  private static final String STATEFUL_TRANSFORM = "streambox/stateful";

  private final ParDoParts parDo;
  private final Translation job;
  private final Coders coders;
  private final String wireWindows;
  private final RunnerApi.ParDoPayload payload;

  PortableParDo(ParDoParts parDo, Translation job) {
    this.parDo = parDo;
    this.job = job;
    this.coders = job.coders;
    this.wireWindows = coders.wireWindow(parDo.input.strategy().getWindowCoderId());
    this.payload = PythonSideInputs.followingUpdates(parDo, job.components);
  }

  void add() {
    if (parDo.isStateful()) {
      addStateful();
      return;
    }
    Dataset input = parDo.input;
    if (job.settings.recovery().takesCheckpoints()
        && PythonWrites.renamesFiles(parDo.name, job.graph.stepNames)) {
      input = afterCheckpoint(input);
    }
    if (!parDo.sideInputs.isEmpty()) {
      Microseconds microseconds = new Microseconds(parDo.transform, job);
      input =
          microseconds.areKept()
              ? toSideInputs(microseconds, input)
              : toSideInputs(parDo.name, input);
    }
    if (parDo.isSplittable()) {
      addSplittable(input);
    } else {
      add("", transform(PTransformTranslation.PAR_DO_TRANSFORM_URN, input), input, null, null);
    }
  }

  /** Returns the elements as they start a stage that can read the side inputs. */
  private Dataset toSideInputs(String name, Dataset input) {
    Rows ready =
        job.graph.rowsForStage(parDo.sideInputs.whenReady(name, input), Rows.Form.ELEMENTS);
    return job.graph.passThrough(
        name, "to where side inputs are read", ready, parDo.sideInputs.newStage());
  }

  /** The same, with each element's timestamp carried beside it. */
  private Dataset toSideInputs(Microseconds microseconds, Dataset input) {
    Dataset pairs = toSideInputs(parDo.name + "/Microseconds", microseconds.attach(input));
    Dataset restored = job.components.derive(input, input.coderId());
    microseconds.restore(pairs, restored, parDo.sideInputs.forHarness());
    Recovery recovery = job.settings.recovery();
    if (recovery.folder() == null && recovery.savepoint() == null) {
      return restored;
    }
    // A snapshot may hold waiting elements that have no timestamp beside them, as when no step read
    // timestamps at the time. They are restored to a stage that has no other input.
    Dataset waiting = toSideInputs(parDo.name, flatten(input, List.of()));
    return flatten(input, List.of(restored.id(), waiting.id()));
  }

  private Dataset flatten(Dataset like, List<String> inputs) {
    Dataset output = job.components.derive(like, like.coderId());
    job.graph.addFlatten(Placement.compiled(parDo.name, "takes restored elements"), inputs, output);
    return output;
  }

  /** Holds the elements until a checkpoint has both them and the side inputs that they read. */
  private Dataset afterCheckpoint(Dataset input) {
    Dataset ready =
        parDo.sideInputs.isEmpty() ? input : toSideInputs(parDo.name + "/AwaitSideInputs", input);
    return job.graph.passThrough(
        parDo.name + "/AwaitCheckpoint",
        "to wait for a checkpoint",
        job.graph.rowsForStage(ready, Rows.Form.ELEMENTS),
        Stage.newBuilder().setNeedsStableInput(true).setDrainsUnstableInput(true));
  }

  /**
   * The harness names a key in state and timers as their coders have it, so those are the wire's.
   */
  private void addStateful() {
    String keys = coders.wire(coders.keyOf(parDo.input.coderId()));
    Dataset pairs =
        job.components.derive(parDo.input, coders.kv(keys, coders.valueOf(parDo.input.coderId())));
    job.graph.addFlatten(
        Placement.compiled(parDo.name, "takes keys as the engine does"),
        List.of(parDo.input.id()),
        pairs);
    Dataset input = parDo.startStatefulStage(pairs);

    RunnerApi.ParDoPayload.Builder onWire = payload.toBuilder();
    payload
        .getTimerFamilySpecsMap()
        .forEach(
            (id, spec) ->
                onWire.putTimerFamilySpecs(
                    id,
                    spec.toBuilder()
                        .setTimerFamilyCoderId(coders.timer(keys, wireWindows))
                        .build()));
    RunnerApi.PTransform.Builder transform =
        transform(PTransformTranslation.PAR_DO_TRANSFORM_URN, input);
    transform.getSpecBuilder().setPayload(onWire.build().toByteString());
    SpanCodec spans = new SpanCodec(input.windowFn().windowCoder(), null);
    add(
        "stateful",
        transform,
        input,
        new StageDescription.Keyed(
            STATEFUL_TRANSFORM,
            Layout.of(parDo.payload),
            mapValueCoders(),
            coders.get(keys),
            spans,
            coders.windows(wireWindows),
            job.hasTestStreamClock),
        null);
  }

  private Map<String, Coder<?>> mapValueCoders() {
    Map<String, Coder<?>> byState = new HashMap<>();
    parDo
        .payload
        .getStateSpecsMap()
        .forEach(
            (id, spec) -> {
              if (spec.hasMapSpec()) {
                byState.put(id, coders.get(spec.getMapSpec().getValueCoderId()));
              } else if (spec.hasMultimapSpec()) {
                byState.put(id, coders.get(spec.getMultimapSpec().getValueCoderId()));
              }
            });
    return byState;
  }

  private void addSplittable(Dataset input) {
    Dataset paired = job.components.derive(input, parDo.pairedCoder());
    // The harness encodes residuals with this coder, and the engine must be able to read them.
    String sizedCoder = coders.wire(coders.kv(paired.coderId(), coders.float64()));
    Dataset sized = job.components.derive(input, sizedCoder);
    add(
        "makes restrictions",
        transform(PTransformTranslation.SPLITTABLE_PAIR_WITH_RESTRICTION_URN, input)
            .clearOutputs()
            .putOutputs("out", paired.id()),
        input,
        null,
        null);
    add(
        "splits restrictions",
        transform(PTransformTranslation.SPLITTABLE_SPLIT_AND_SIZE_RESTRICTIONS_URN, paired)
            .clearOutputs()
            .putOutputs("out", sized.id()),
        paired,
        null,
        null);

    Dataset restrictions =
        parDo.startSplittableStage(job.graph.rowsForStage(sized, Rows.Form.ELEMENTS));
    String ownWindows = input.strategy().getWindowCoderId();
    StageDescription.Splittable splittable =
        new StageDescription.Splittable(
            parDo.isBoundedPerElement(),
            coders.get(coders.windowed(sizedCoder, ownWindows)),
            ownWindows.equals(wireWindows)
                ? null
                : coders.get(coders.windowed(sizedCoder, wireWindows)));
    add(
        "splittable",
        transform(
            PTransformTranslation.SPLITTABLE_PROCESS_SIZED_ELEMENTS_AND_RESTRICTIONS_URN,
            restrictions),
        restrictions,
        null,
        splittable);
  }

  private RunnerApi.PTransform.Builder transform(String urn, Dataset input) {
    RunnerApi.PTransform.Builder transform =
        parDo.transform.toBuilder()
            .clearSubtransforms()
            .setEnvironmentId(job.environment(parDo.transform.getEnvironmentId()))
            .putInputs(parDo.inputTag, input.id());
    transform.getSpecBuilder().setUrn(urn).setPayload(payload.toByteString());
    parDo.sideInputs.addTo(transform);
    return transform;
  }

  private void add(
      String detail,
      RunnerApi.PTransform.Builder transform,
      Dataset input,
      StageDescription.@Nullable Keyed keyed,
      StageDescription.@Nullable Splittable splittable) {
    job.graph.addPortable(
        job.inHarness(parDo.name, detail),
        new Code.Portable(
            transform.build(),
            parDo.doFn == null ? "" : parDo.doFn.getClass().getName(),
            parDo.sideInputs.forHarness(),
            keyed,
            splittable),
        input);
  }
}
