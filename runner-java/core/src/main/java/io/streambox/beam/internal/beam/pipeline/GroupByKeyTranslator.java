package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.GroupBy;
import io.streambox.beam.internal.logical.Operator;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** Translates GroupByKey, and so CoGroupByKey, which Beam builds from it. */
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
  public List<Operator> translate(RunnerApi.PTransform transform, Translation translation) {
    Edge input = translation.components.onlyInput(transform);
    return List.of(
        new GroupBy(
            transform.getUniqueName(),
            input.panes(),
            input,
            translation.components.onlyOutput(transform)));
  }
}
