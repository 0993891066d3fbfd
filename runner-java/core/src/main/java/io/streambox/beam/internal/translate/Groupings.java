package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.proto.Grouping;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Output;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.step.RowFormat;
import io.streambox.beam.internal.step.RowInput;
import io.streambox.beam.internal.step.RowSink;
import io.streambox.beam.internal.step.StepFactory;
import java.io.IOException;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.coders.KvCoder;

/** Adds a grouping node, with the step that feeds it and the stage that reads it. */
final class Groupings {
  private final RunnerApi.PTransform transform;
  private final Translation job;
  private final Dataset input;
  private final Codec keys;

  Groupings(RunnerApi.PTransform transform, Translation job) throws IOException {
    this.transform = transform;
    this.job = job;
    this.input = job.components.onlyInput(transform);
    this.keys = job.components.keyCodec(input);
  }

  KvCoder<?, ?> inputCoder() {
    return input.kvCoder();
  }

  /** Adds the node, and returns its id. */
  int add(Grouping.Reduction reduction, String detail) {
    return job.graph.addNode(
        Placement.inEngine(transform.getUniqueName(), detail),
        Node.newBuilder()
            .setGrouping(
                Grouping.newBuilder()
                    .setWindowing(Windowings.forGrouping(input, transform, job))
                    .setReduction(reduction)
                    .setMode(job.settings.groupingMode())));
  }

  RowFormat rows(Codec values) {
    return new RowFormat(keys, values, input.spans());
  }

  void feed(int grouping, String detail, StepFactory sink) {
    job.graph.addSink(
        Placement.compiled(transform.getUniqueName(), detail), input.id(), grouping, sink);
  }

  void feed(int grouping, Codec values) {
    feed(grouping, "writes rows", new RowSink(rows(values)).to(grouping));
  }

  void read(int grouping, RowInput results, String output) {
    Node.Builder stage =
        Node.newBuilder()
            .setStage(Stage.getDefaultInstance())
            .addInputs(Output.newBuilder().setNode(grouping));
    job.graph.addRoot(job.graph.addNode(transform.getUniqueName(), stage), results, output);
  }
}
