package io.streambox.beam.internal.translate;

import java.util.ArrayList;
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
    String name = transform.getUniqueName();
    Dataset output = job.components.onlyOutput(transform);
    List<String> inputs = new ArrayList<>();
    for (String id : transform.getInputsMap().values()) {
      Dataset input = job.components.dataset(id);
      if (job.needsRecoding(input.coderId(), output.coderId())) {
        Dataset recoded = job.components.derive(input, output.coderId());
        job.recode(name, input, recoded);
        input = recoded;
      }
      inputs.add(input.id());
    }
    job.graph.addFlatten(Placement.compiled(name, ""), inputs, output);
    return true;
  }
}
