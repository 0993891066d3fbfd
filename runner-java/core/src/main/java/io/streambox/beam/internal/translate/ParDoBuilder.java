package io.streambox.beam.internal.translate;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.DoFnSchemaInformation;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.sdk.util.construction.ParDoTranslation;
import org.apache.beam.sdk.util.construction.SdkComponents;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.TupleTag;

/**
 * A Java ParDo that a translator adds: a variant of one of the pipeline's, or one of the runner's
 * own. Immutable, so each change returns another.
 */
final class ParDoBuilder {
  private final Translation job;
  private final RunnerApi.PTransform transform;
  private final RunnerApi.ParDoPayload payload;
  private final String inputTag;
  private final TupleTag<?> outputTag;

  private ParDoBuilder(
      Translation job,
      RunnerApi.PTransform transform,
      RunnerApi.ParDoPayload payload,
      String inputTag,
      TupleTag<?> outputTag) {
    this.job = job;
    this.transform = transform;
    this.payload = payload;
    this.inputTag = inputTag;
    this.outputTag = outputTag;
  }

  static ParDoBuilder from(RunnerApi.PTransform transform, Translation job) throws IOException {
    RunnerApi.ParDoPayload payload =
        RunnerApi.ParDoPayload.parseFrom(transform.getSpec().getPayload());
    return new ParDoBuilder(
        job,
        transform,
        payload,
        ParDoTranslation.getMainInputName(transform),
        ParDoTranslation.getMainOutputTag(payload));
  }

  /** Its state and timers must be declared here as well as in the DoFn. */
  static ParDoBuilder of(
      String name, DoFn<?, ?> doFn, Dataset input, Dataset output, Translation job) {
    RunnerApi.PTransform.Builder transform = RunnerApi.PTransform.newBuilder().setUniqueName(name);
    transform.getSpecBuilder().setUrn(PTransformTranslation.PAR_DO_TRANSFORM_URN);
    return new ParDoBuilder(
            job,
            transform.build(),
            RunnerApi.ParDoPayload.getDefaultInstance(),
            "in",
            new TupleTag<>("out"))
        .calling(doFn, Map.of())
        .reading(input)
        .writing(output);
  }

  String name() {
    return transform.getUniqueName();
  }

  Dataset input() {
    return job.components.dataset(transform.getInputsOrThrow(inputTag));
  }

  Dataset output() {
    return output(outputTag.getId());
  }

  Dataset output(String tag) {
    return job.components.dataset(transform.getOutputsOrThrow(tag));
  }

  List<String> additionalTags() {
    return transform.getOutputsMap().keySet().stream()
        .filter(tag -> !tag.equals(outputTag.getId()))
        .toList();
  }

  ParDoBuilder named(String name) {
    return with(transform.toBuilder().setUniqueName(name));
  }

  ParDoBuilder reading(Dataset input) {
    return with(transform.toBuilder().putInputs(inputTag, input.id()));
  }

  ParDoBuilder writing(Dataset output) {
    return with(transform.toBuilder().putOutputs(outputTag.getId(), output.id()));
  }

  /** Each output is a new dataset, like the one that it replaces. */
  ParDoBuilder withOwnOutputs() {
    RunnerApi.PTransform.Builder changed = transform.toBuilder();
    for (String tag : transform.getOutputsMap().keySet()) {
      changed.putOutputs(tag, job.components.derive(output(tag), output(tag).coderId()).id());
    }
    return with(changed);
  }

  /** The DoFn gets the same side inputs, and no schema conversions. */
  ParDoBuilder calling(DoFn<?, ?> doFn) {
    return calling(doFn, ParDoTranslation.getSideInputMapping(payload));
  }

  private ParDoBuilder calling(DoFn<?, ?> doFn, Map<String, PCollectionView<?>> sideInputs) {
    return with(
        payload.toBuilder()
            .setDoFn(
                ParDoTranslation.translateDoFn(
                    doFn,
                    outputTag,
                    sideInputs,
                    DoFnSchemaInformation.create(),
                    SdkComponents.create())));
  }

  ParDoBuilder withState(String id, RunnerApi.StateSpec spec) {
    return with(payload.toBuilder().putStateSpecs(id, spec));
  }

  ParDoBuilder withEventTimer(String id) {
    RunnerApi.TimerFamilySpec.Builder timer =
        RunnerApi.TimerFamilySpec.newBuilder().setTimeDomain(RunnerApi.TimeDomain.Enum.EVENT_TIME);
    return with(payload.toBuilder().putTimerFamilySpecs(id, timer.build()));
  }

  /** Adds it where its environment says. */
  void add() throws IOException {
    RunnerApi.PTransform built = build();
    ParDoTranslator.add(built, JavaCode.doFnIn(built), job);
  }

  /** Adds it as compiled steps, since a harness may not have the runner's classes. */
  void addCompiled() throws IOException {
    RunnerApi.PTransform built = build();
    new CompiledParDo(new ParDoParts(built, payload, JavaCode.doFnIn(built), job), job).add();
  }

  private RunnerApi.PTransform build() {
    return transform.toBuilder()
        .setSpec(transform.getSpec().toBuilder().setPayload(payload.toByteString()))
        .build();
  }

  private ParDoBuilder with(RunnerApi.PTransform.Builder changed) {
    return new ParDoBuilder(job, changed.build(), payload, inputTag, outputTag);
  }

  private ParDoBuilder with(RunnerApi.ParDoPayload.Builder changed) {
    return new ParDoBuilder(job, transform, changed.build(), inputTag, outputTag);
  }
}
