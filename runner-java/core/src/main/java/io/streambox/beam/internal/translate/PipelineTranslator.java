package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.options.JobSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** Walks a pipeline and gives each transform to the translator for its URN. */
public final class PipelineTranslator {
  private static final Map<String, TransformTranslator> BY_URN =
      Map.of(
          PTransformTranslation.IMPULSE_TRANSFORM_URN, new ImpulseTranslator(),
          PTransformTranslation.PAR_DO_TRANSFORM_URN, new ParDoTranslator(),
          PTransformTranslation.ASSIGN_WINDOWS_TRANSFORM_URN, new WindowIntoTranslator(),
          PTransformTranslation.FLATTEN_TRANSFORM_URN, new FlattenTranslator(),
          PTransformTranslation.GROUP_BY_KEY_TRANSFORM_URN, new GroupByKeyTranslator(),
          PTransformTranslation.COMBINE_PER_KEY_TRANSFORM_URN, new CombineTranslator(),
          PTransformTranslation.RESHUFFLE_URN, new ReshuffleTranslator(),
          PTransformTranslation.REDISTRIBUTE_BY_KEY_URN, new ReshuffleTranslator(),
          PTransformTranslation.REDISTRIBUTE_ARBITRARILY_URN, new ReshuffleTranslator());

  /** Read has no URN, so every other composite is offered to this. */
  private static final TransformTranslator READ = new ReadTranslator();

  private PipelineTranslator() {}

  /**
   * Translates a pipeline whose transforms are listed after those that they read.
   *
   * @throws UnsupportedOperationException naming all that the pipeline needs and the runner lacks
   */
  public static JobPlan translate(RunnerApi.Pipeline pipeline, JobSettings settings) {
    Translation job = new Translation(new Components(pipeline.getComponents()), settings);
    translateAll(pipeline.getRootTransformIdsList(), job);
    return job.finish();
  }

  private static void translateAll(List<String> ids, Translation job) {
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
        boolean testStream = urn.equals(PTransformTranslation.TEST_STREAM_TRANSFORM_URN);
        job.refuse(transform, testStream ? "TestStream" : "the primitive transform '" + urn + "'");
      }
    }
  }

  /** A composite that does nothing has no parts, but is no primitive either. */
  private static boolean returnsItsInputs(RunnerApi.PTransform transform) {
    return transform.getInputsMap().values().containsAll(transform.getOutputsMap().values());
  }
}
