package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.Operator;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.jspecify.annotations.Nullable;

/** Translates one kind of transform into logical operators. Translators are stateless. */
interface TransformTranslator {
  /** Returns the URNs of its transforms, or none if it recognises them in some other way. */
  List<String> urns();

  /** Returns its lines of the manual's table of what the runner supports. */
  List<Capability> capabilities();

  /**
   * Returns the operators that stand for the transform, or null to have a composite's parts
   * translated instead. For a transform that the runner cannot run, it calls {@link
   * Translation#refuse} and returns no operators.
   */
  @Nullable List<Operator> translate(RunnerApi.PTransform transform, Translation translation)
      throws IOException;
}
