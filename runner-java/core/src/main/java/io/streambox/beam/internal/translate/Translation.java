package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.options.JobSettings;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** What the translators of one pipeline share. */
final class Translation {
  final Components components;
  final JobSettings settings;
  final JobGraph graph = new JobGraph();

  /** The node that collects each PCollection that is read as a side input. */
  final Map<String, Integer> views = new HashMap<>();

  private final Set<String> unsupported = new LinkedHashSet<>();

  Translation(Components components, JobSettings settings) {
    this.components = components;
    this.settings = settings;
    unsupported.addAll(settings.unsupported());
  }

  /** Notes a feature that the runner lacks. Translation goes on, to find the others. */
  void refuse(RunnerApi.PTransform transform, String feature) {
    unsupported.add(transform.getUniqueName() + ": " + feature);
  }

  JobPlan finish() {
    if (!unsupported.isEmpty()) {
      throw new UnsupportedOperationException(
          "StreamBoxRunner cannot run this pipeline, because it does not yet support:\n  - "
              + String.join("\n  - ", unsupported));
    }
    return graph.fuse(settings);
  }
}
