package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.proto.Grouping;
import io.streambox.beam.internal.step.RowInput;
import java.io.IOException;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** GroupByKey, and so CoGroupByKey, which Beam builds from it. */
final class GroupByKeyTranslator implements TransformTranslator {
  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    Groupings grouping = new Groupings(transform, job);
    Codec values = Codecs.forValue(grouping.inputCoder().getValueCoder());
    int node = grouping.add(Grouping.Reduction.ALL_VALUES, "sort and merge");
    grouping.feed(node, values);
    grouping.read(node, RowInput.ofGroups(grouping.rows(values)), Components.onlyOutput(transform));
    return true;
  }
}
