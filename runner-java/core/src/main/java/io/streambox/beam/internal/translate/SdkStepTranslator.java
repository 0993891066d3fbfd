package io.streambox.beam.internal.translate;

import static org.apache.beam.sdk.util.construction.PTransformTranslation.COMBINE_GROUPED_VALUES_TRANSFORM_URN;
import static org.apache.beam.sdk.util.construction.PTransformTranslation.COMBINE_PER_KEY_CONVERT_TO_ACCUMULATORS_TRANSFORM_URN;
import static org.apache.beam.sdk.util.construction.PTransformTranslation.COMBINE_PER_KEY_EXTRACT_OUTPUTS_TRANSFORM_URN;
import static org.apache.beam.sdk.util.construction.PTransformTranslation.COMBINE_PER_KEY_MERGE_ACCUMULATORS_TRANSFORM_URN;
import static org.apache.beam.sdk.util.construction.PTransformTranslation.COMBINE_PER_KEY_PRECOMBINE_TRANSFORM_URN;

import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** Steps that a harness runs as they are, such as the parts of a combine that its SDK has split. */
final class SdkStepTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(
        COMBINE_PER_KEY_PRECOMBINE_TRANSFORM_URN,
        COMBINE_PER_KEY_CONVERT_TO_ACCUMULATORS_TRANSFORM_URN,
        COMBINE_PER_KEY_MERGE_ACCUMULATORS_TRANSFORM_URN,
        COMBINE_PER_KEY_EXTRACT_OUTPUTS_TRANSFORM_URN,
        COMBINE_GROUPED_VALUES_TRANSFORM_URN,
        PTransformTranslation.MAP_WINDOWS_TRANSFORM_URN,
        PTransformTranslation.TO_STRING_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        new Capability(
            "A combine that its SDK has already split",
            "fnapi",
            "fnapi",
            "Python's `PortableRunner` does that to batch jobs"));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) {
    if (transform.getSubtransformsCount() > 0) {
      return false;
    }
    Dataset input = job.components.onlyInput(transform);
    job.graph.addPortable(
        job.inHarness(transform.getUniqueName(), ""),
        new Code.Portable(
            transform.toBuilder().setEnvironmentId(job.environmentOf(transform)).build(), ""),
        input);
    return true;
  }
}
