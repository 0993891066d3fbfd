package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.proto.Grouping;
import io.streambox.beam.internal.step.LiftedCombine;
import io.streambox.beam.internal.step.RowFormat;
import io.streambox.beam.internal.step.RowInput;
import io.streambox.beam.internal.step.RowSink;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.Combine.CombineFn;
import org.apache.beam.sdk.util.SerializableUtils;

/** Combine.perKey, and so the global combines, which Beam builds from it. */
final class CombineTranslator implements TransformTranslator {
  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    RunnerApi.CombinePayload payload =
        RunnerApi.CombinePayload.parseFrom(transform.getSpec().getPayload());
    if (!payload.hasCombineFn()) {
      return false;
    }
    byte[] serializedFn = payload.getCombineFn().getPayload().toByteArray();
    Object fn = SerializableUtils.deserializeFromByteArray(serializedFn, "CombineFn");
    if (!(fn instanceof CombineFn)) {
      // One that takes a context needs a window, and an accumulator here may span several.
      return false;
    }
    Groupings grouping = new Groupings(transform, job);
    String output = Components.onlyOutput(transform);
    NativeAggregate aggregate = NativeAggregate.of(fn);
    if (aggregate != null) {
      int node = grouping.add(aggregate.reduction(), aggregate.name());
      grouping.feed(node, aggregate.inputs());
      grouping.read(node, RowInput.of(grouping.rows(aggregate.results())), output);
      return true;
    }

    Codec accumulators = Codecs.forValue(job.components.coder(payload.getAccumulatorCoderId()));
    RowFormat rows = grouping.rows(accumulators);
    LiftedCombine lifted =
        new LiftedCombine(serializedFn, grouping.inputCoder().getKeyCoder(), accumulators);
    int node = grouping.add(Grouping.Reduction.ALL_VALUES, "groups accumulators");
    grouping.feed(
        node,
        "lifted: " + fn.getClass().getName() + " is not a native aggregate",
        lifted.foldInto(new RowSink(rows).to(node)));
    String grouped = output + "/accumulators";
    grouping.read(node, RowInput.ofGroups(rows), grouped);
    job.graph.addStep(
        Placement.compiled(transform.getUniqueName(), "merges accumulators"),
        List.of(grouped),
        List.of(output),
        lifted.mergeAndExtract());
    return true;
  }
}
