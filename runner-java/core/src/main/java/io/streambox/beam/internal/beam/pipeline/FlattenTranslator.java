package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.Union;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** Translates Flatten. */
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
  public List<Operator> translate(RunnerApi.PTransform transform, Translation translation) {
    Components components = translation.components;
    return List.of(
        new Union(
            transform.getUniqueName(),
            /* detail= */ "",
            components.edges(transform.getInputsMap()),
            components.onlyOutput(transform)));
  }
}
