package io.streambox.beam.internal.beam.pipeline;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.PythonRowTransform;
import io.streambox.beam.internal.logical.SdkFunction;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.jspecify.annotations.Nullable;

/** Translates the composites that our Python package has described, in {@code streambox/_rows}. */
final class PythonRowTranslator implements TransformTranslator {
  private static final String DESCRIPTION = "streambox:row_transform:v1";
  private static final String TO_OBJECTS = "streambox:to_objects:v1";

  static boolean isDescribed(RunnerApi.PTransform transform) {
    return transform.containsAnnotations(DESCRIPTION);
  }

  @Override
  public List<String> urns() {
    return List.of();
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        Capability.builtIn(
            "Python's `Select` and `aggregate_field`, and YAML's `Filter`, `MapToFields` and `Combine`",
            "Of [rows from SQL or Java](python-stages.md#rows-from-sql-and-java). Of Python's own rows they are compiled"));
  }

  @Override
  public @Nullable List<Operator> translate(RunnerApi.PTransform transform, Translation translation)
      throws IOException {
    Components components = translation.components;
    SdkFunction toObjects =
        transform.containsAnnotations(TO_OBJECTS)
            ? PythonAnnotations.parDoIn(transform, TO_OBJECTS, components.environmentOf(transform))
            : null;
    return List.of(
        new PythonRowTransform(
            transform.getUniqueName(),
            new ObjectMapper().readTree(transform.getAnnotationsOrThrow(DESCRIPTION).toByteArray()),
            toObjects,
            translation.expansionOf(transform),
            components.onlyInput(transform),
            components.edges(transform.getOutputsMap())));
  }
}
