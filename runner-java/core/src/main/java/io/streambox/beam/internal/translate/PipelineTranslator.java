package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.options.JobSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** Walks a pipeline and gives each transform to the translator for its URN. */
public final class PipelineTranslator {
  /** Read has no URN, so every composite that no other translator knows is offered to this. */
  private static final TransformTranslator READ = new ReadTranslator();

  static final List<TransformTranslator> REGISTRY =
      List.of(
          READ,
          new ImpulseTranslator(),
          new TestStreamTranslator(),
          new ParDoTranslator(),
          new FlattenTranslator(),
          new WindowIntoTranslator(),
          new GroupByKeyTranslator(),
          new CombineTranslator(),
          new ReshuffleTranslator(),
          new ShardedBatchesTranslator());

  private static final Map<String, TransformTranslator> BY_URN = new HashMap<>();

  static {
    REGISTRY.forEach(translator -> translator.urns().forEach(urn -> BY_URN.put(urn, translator)));
  }

  private PipelineTranslator() {}

  /**
   * Translates a pipeline whose transforms are listed after those that they read.
   *
   * @param javaEnvironment the id of the environment that stands for this JVM
   * @throws UnsupportedOperationException naming all that the pipeline needs and the runner lacks
   */
  public static JobPlan translate(
      RunnerApi.Pipeline pipeline, String javaEnvironment, JobSettings settings) {
    Translation job = new Translation(pipeline.getComponents(), javaEnvironment, settings);
    translateAll(pipeline.getRootTransformIdsList(), job);
    return job.finish();
  }

  static void translateAll(List<String> ids, Translation job) {
    for (String id : ids) {
      RunnerApi.PTransform transform = job.components.transform(id);
      String urn = transform.getSpec().getUrn();
      try {
        if (BY_URN.getOrDefault(urn, READ).translate(transform, job)) {
          continue;
        }
      } catch (IOException e) {
        throw new UncheckedIOException("Could not translate " + transform.getUniqueName(), e);
      }
      if (transform.getSubtransformsCount() > 0) {
        translateAll(transform.getSubtransformsList(), job);
      } else if (!returnsItsInputs(transform)) {
        job.refuse(transform, "the primitive transform '" + urn + "'");
      }
    }
  }

  /** A composite that does nothing has no parts, but is no primitive either. */
  static boolean returnsItsInputs(RunnerApi.PTransform transform) {
    return transform.getInputsMap().values().containsAll(transform.getOutputsMap().values());
  }
}
