package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.proto.Source;
import io.streambox.beam.internal.step.ImpulseInput;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** Impulse: a source of one element. */
final class ImpulseTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(PTransformTranslation.IMPULSE_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(Capability.inRunner("`Impulse`", ""));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) {
    job.graph.addSource(
        Placement.compiled(transform.getUniqueName(), ""),
        Source.newBuilder().setBounded(true),
        new ImpulseInput(),
        job.components.onlyOutput(transform));
    return true;
  }
}
