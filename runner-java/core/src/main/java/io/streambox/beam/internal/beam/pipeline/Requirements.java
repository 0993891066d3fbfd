package io.streambox.beam.internal.beam.pipeline;

import java.util.List;
import java.util.Set;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.ParDoTranslation;

/**
 * Checks a pipeline's requirements. Those are the features that an SDK lists because a runner could
 * overlook them, and so run the pipeline wrongly. A pipeline with an unknown one must be refused.
 */
public final class Requirements {
  private static final Set<String> MET =
      Set.of(
          ParDoTranslation.REQUIRES_STATEFUL_PROCESSING_URN,
          ParDoTranslation.REQUIRES_BUNDLE_FINALIZATION_URN,
          ParDoTranslation.REQUIRES_STABLE_INPUT_URN,
          ParDoTranslation.REQUIRES_TIME_SORTED_INPUT_URN,
          ParDoTranslation.REQUIRES_SPLITTABLE_DOFN_URN,
          ParDoTranslation.REQUIRES_ON_WINDOW_EXPIRATION_URN);

  private Requirements() {}

  /** Throws {@link UnsupportedOperationException}, naming the requirements that are not met. */
  public static void check(RunnerApi.Pipeline pipeline) {
    List<String> unknown =
        pipeline.getRequirementsList().stream().filter(urn -> !MET.contains(urn)).toList();
    if (!unknown.isEmpty()) {
      throw new UnsupportedOperationException(
          "The pipeline requires features that this release of StreamBox does not know: "
              + String.join(", ", unknown));
    }
  }
}
