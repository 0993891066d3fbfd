package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.step.RowFormat;
import io.streambox.beam.internal.step.RowInput;
import io.streambox.beam.internal.step.RowSink;
import java.io.IOException;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/**
 * Reshuffle and Redistribute. On one machine there is nowhere to move a key to, so they only end
 * the stage and let the engine share its output among the threads.
 */
final class ReshuffleTranslator implements TransformTranslator {
  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    Dataset input = job.components.onlyInput(transform);
    String name = transform.getUniqueName();
    int node =
        job.graph.addNode(
            Placement.inEngine(name, "shared among the threads"),
            Node.newBuilder().setStage(Stage.getDefaultInstance()));
    RowFormat rows = input.elementRows();
    job.graph.addSink(
        Placement.compiled(name, "writes rows"), input.id(), node, new RowSink(rows).to(node));
    job.graph.addRoot(node, RowInput.of(rows), Components.onlyOutput(transform));
    return true;
  }
}
