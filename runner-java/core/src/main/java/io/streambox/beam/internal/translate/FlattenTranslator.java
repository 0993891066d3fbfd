package io.streambox.beam.internal.translate;

import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** Flatten: its readers become readers of each input, so it costs nothing. */
final class FlattenTranslator implements TransformTranslator {
  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) {
    job.graph.addStep(
        Placement.compiled(transform.getUniqueName(), ""),
        transform.getInputsMap().values(),
        List.of(Components.onlyOutput(transform)),
        (context, outputs) -> outputs.get(0));
    return true;
  }
}
