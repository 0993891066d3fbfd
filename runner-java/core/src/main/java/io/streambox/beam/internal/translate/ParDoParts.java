package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.proto.StateRules;
import io.streambox.beam.internal.state.Layout;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.reflect.DoFnSignatures;
import org.apache.beam.sdk.util.construction.ParDoTranslation;
import org.apache.beam.sdk.values.PCollection;
import org.jspecify.annotations.Nullable;

/** What a ParDo needs of the engine, wherever its DoFn runs. */
final class ParDoParts {
  final RunnerApi.PTransform transform;
  final RunnerApi.ParDoPayload payload;
  final String name;
  final String inputTag;
  final Dataset input;

  /** Null if it is another SDK's. */
  final @Nullable DoFn<?, ?> doFn;

  final SideInputPlan sideInputs;
  private final Translation job;

  ParDoParts(
      RunnerApi.PTransform transform,
      RunnerApi.ParDoPayload payload,
      @Nullable DoFn<?, ?> doFn,
      Translation job)
      throws IOException {
    this.transform = transform;
    this.payload = payload;
    this.job = job;
    name = transform.getUniqueName();
    inputTag = ParDoTranslation.getMainInputName(transform);
    Dataset given = job.components.dataset(transform.getInputsOrThrow(inputTag));
    input =
        payload.getRequiresStableInput() && job.settings.recovery().takesCheckpoints()
            ? onceStable(given)
            : given;
    this.doFn = doFn;
    sideInputs =
        new SideInputPlan(
            transform,
            payload,
            input,
            isSplittable() && job.needsHarness(transform.getEnvironmentId()),
            job);
  }

  private Dataset onceStable(Dataset given) {
    return job.graph.passThrough(
        name,
        "to wait for a checkpoint",
        job.graph.rowsForStage(given, Rows.Form.ELEMENTS),
        Stage.newBuilder().setNeedsStableInput(true));
  }

  boolean isSplittable() {
    return !payload.getRestrictionCoderId().isEmpty();
  }

  boolean isBoundedPerElement() {
    if (doFn == null) {
      return transform.getOutputsMap().values().stream()
          .allMatch(output -> job.components.dataset(output).bounded());
    }
    return DoFnSignatures.signatureForDoFn(doFn).isBoundedPerElement()
        == PCollection.IsBounded.BOUNDED;
  }

  boolean isStateful() {
    return payload.getStateSpecsCount() > 0
        || payload.getTimerFamilySpecsCount() > 0
        || payload.getRequiresTimeSortedInput();
  }

  /** Sends {@code pairs} to the engine, and returns them as they start the stateful stage. */
  Dataset startStatefulStage(Dataset pairs) {
    Layout layout = Layout.of(payload);
    Stage.Builder stage =
        sideInputs
            .newStage()
            .setState(
                StateRules.newBuilder()
                    .setWindowing(Windowings.expiring(input))
                    .setBounded(input.bounded())
                    .setReportsExpiry(!payload.getOnWindowExpirationTimerFamilySpec().isEmpty())
                    .setSortsByTime(payload.getRequiresTimeSortedInput())
                    .addAllCollections(collectionsIn(layout)));
    Dataset visited =
        job.graph.passThrough(
            name,
            "to their keys' state",
            job.graph.rows(sideInputs.whenReady(name, pairs), Rows.Form.PAIRS),
            stage);
    job.graph.traits.noteState(
        job.graph.nodes.size() - 1, payload, job.needsHarness(transform.getEnvironmentId()));
    job.graph.layouts.put(job.graph.nodes.size() - 1, layout);
    job.graph.placeInLastNode(Placement.inEngine(name, "keeps state and timers"));
    return visited;
  }

  private List<Integer> collectionsIn(Layout layout) {
    List<String> variables = layout.variables();
    return IntStream.range(0, variables.size())
        .filter(number -> isCollection(payload.getStateSpecsOrThrow(variables.get(number))))
        .boxed()
        .toList();
  }

  private boolean isCollection(RunnerApi.StateSpec spec) {
    return switch (spec.getSpecCase()) {
      case READ_MODIFY_WRITE_SPEC ->
          job.coders.isCollection(spec.getReadModifyWriteSpec().getCoderId());
      case COMBINING_SPEC ->
          job.coders.isCollection(spec.getCombiningSpec().getAccumulatorCoderId());
      default -> true;
    };
  }

  /** Starts the stage that processes a splittable DoFn's restrictions, and returns those. */
  Dataset startSplittableStage(Rows restrictions) {
    return job.graph.passThrough(
        name,
        "to share restrictions among the threads",
        restrictions,
        sideInputs.newStage().setSplittable(true));
  }

  /** Of {@code KV<element, KV<restriction, estimator state>>}. */
  String pairedCoder() {
    return job.coders.kv(input.coderId(), payload.getRestrictionCoderId());
  }
}
