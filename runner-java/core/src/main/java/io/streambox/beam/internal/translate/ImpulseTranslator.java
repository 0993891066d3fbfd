package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Source;
import io.streambox.beam.internal.step.ImpulseInput;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** Impulse: a source of one element. */
final class ImpulseTranslator implements TransformTranslator {
  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) {
    int node =
        job.graph.addNode(
            Placement.compiled(transform.getUniqueName(), ""),
            Node.newBuilder().setSource(Source.newBuilder().setBounded(true)));
    job.graph.addRoot(node, new ImpulseInput(), Components.onlyOutput(transform));
    return true;
  }
}
