package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.proto.Grouping;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** GroupByKey, and so CoGroupByKey, which Beam builds from it. */
final class GroupByKeyTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(PTransformTranslation.GROUP_BY_KEY_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        Capability.inEngine(
            "`GroupByKey`, `CoGroupByKey`", "Values are lazy and can be read again"),
        Capability.inEngine(
            "Triggers, panes, accumulation modes, timestamp combiners, allowed lateness",
            "Synchronized processing time is processing time"),
        Capability.inEngine("Merging sessions", ""),
        Capability.userCode(
            "Merging other windows", "The engine keeps the windows, and asks the `WindowFn`"));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) {
    String name = transform.getUniqueName();
    Dataset input = job.components.onlyInput(transform);
    Groupings grouping =
        new Groupings(
            job, name, input, Grouping.Reduction.ALL_VALUES, Groupings.Values.ELEMENTS, "groups");
    Rows pairs = job.graph.rows(input, Rows.Form.PAIRS);
    job.graph.addWrite(Placement.compiled(name, "writes rows"), pairs, grouping.node);
    grouping.readGroups(pairs, job.components.onlyOutput(transform));
    return true;
  }
}
