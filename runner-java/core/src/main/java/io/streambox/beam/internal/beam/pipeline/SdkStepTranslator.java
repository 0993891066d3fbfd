package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.HarnessStep;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.SdkFunction;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.jspecify.annotations.Nullable;

/** Translates steps that a harness runs as they are, such as the parts of a split combine. */
final class SdkStepTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(
        PTransformTranslation.COMBINE_PER_KEY_PRECOMBINE_TRANSFORM_URN,
        PTransformTranslation.COMBINE_PER_KEY_CONVERT_TO_ACCUMULATORS_TRANSFORM_URN,
        PTransformTranslation.COMBINE_PER_KEY_MERGE_ACCUMULATORS_TRANSFORM_URN,
        PTransformTranslation.COMBINE_PER_KEY_EXTRACT_OUTPUTS_TRANSFORM_URN,
        PTransformTranslation.COMBINE_GROUPED_VALUES_TRANSFORM_URN,
        PTransformTranslation.MAP_WINDOWS_TRANSFORM_URN,
        PTransformTranslation.TO_STRING_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        new Capability(
            "A combine that its SDK has already split",
            /* byDefault= */ "fnapi",
            /* withFnApi= */ "fnapi",
            "Python's `PortableRunner` does that to batch jobs"));
  }

  @Override
  public @Nullable List<Operator> translate(
      RunnerApi.PTransform transform, Translation translation) {
    if (transform.getSubtransformsCount() > 0) {
      // The composite's parts are translated instead.
      return null;
    }
    Components components = translation.components;
    Edge input = components.onlyInput(transform);
    // A compiled pre-combine gives each accumulator the last timestamp of its window.
    boolean needsTimestamps =
        CombineTranslator.isPrecombine(transform) && input.panes().usesElementTimestamps();
    SdkFunction function =
        new SdkFunction(
            components.environmentOf(transform),
            /* userClass= */ "",
            new TransformPayload(
                needsTimestamps
                    ? PythonAnnotations.notCompiled(
                        transform, "its panes take their elements' timestamps")
                    : transform));
    return List.of(
        new HarnessStep(
            transform.getUniqueName(),
            /* detail= */ "",
            function,
            input,
            components.edges(transform.getOutputsMap())));
  }
}
