package io.streambox.beam.internal.translate;

import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** Translates the transforms that have certain URNs. Stateless. */
interface TransformTranslator {
  /** Empty for one that recognises its transforms in some other way. */
  List<String> urns();

  List<Capability> capabilities();

  /**
   * Adds the transform to the job, or refuses it.
   *
   * @return false to have a composite's parts translated instead
   */
  boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException;
}
