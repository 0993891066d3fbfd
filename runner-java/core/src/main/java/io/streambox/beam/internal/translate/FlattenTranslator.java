package io.streambox.beam.internal.translate;

import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** Flatten: its readers become readers of each input, so it costs nothing. */
final class FlattenTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(PTransformTranslation.FLATTEN_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(Capability.userCode("`Flatten`", "Fused into each stage that feeds it"));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) {
    job.graph.addFlatten(
        Placement.compiled(transform.getUniqueName(), ""),
        transform.getInputsMap().values(),
        job.components.onlyOutput(transform));
    return true;
  }
}
