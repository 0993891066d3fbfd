package io.streambox.beam.internal.translate;

import java.io.IOException;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** Translates the transforms that have one URN. Stateless. */
interface TransformTranslator {
  /**
   * Adds the transform to the job, or refuses it.
   *
   * @return false to have a composite's parts translated instead
   */
  boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException;
}
