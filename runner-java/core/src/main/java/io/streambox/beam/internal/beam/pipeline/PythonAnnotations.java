package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.logical.MicrosecondFns;
import io.streambox.beam.internal.logical.SdkFunction;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.jspecify.annotations.Nullable;

/** Reads the annotations that our Python package puts on a pipeline's transforms. */
final class PythonAnnotations {
  private static final String ATTACH_MICROSECONDS = "streambox:attach_microseconds:v1";
  private static final String RESTORE_MICROSECONDS = "streambox:restore_microseconds:v1";

  private PythonAnnotations() {}

  /**
   * Returns the functions that keep the microseconds of the input's timestamps, or null if the
   * transform is not annotated as needing them. The engine's rows have only milliseconds, so one
   * function pairs each element with its exact timestamp, and the other restores that timestamp.
   */
  static @Nullable MicrosecondFns microsecondFns(
      RunnerApi.PTransform transform, Components components) {
    if (!transform.containsAnnotations(ATTACH_MICROSECONDS)) {
      return null;
    }
    Environment environment = components.environmentOf(transform);
    return new MicrosecondFns(
        parDoIn(transform, ATTACH_MICROSECONDS, environment),
        parDoIn(transform, RESTORE_MICROSECONDS, environment));
  }

  private static SdkFunction parDoIn(
      RunnerApi.PTransform transform, String annotation, Environment environment) {
    return new SdkFunction(
        environment,
        /* userClass= */ "",
        TransformPayload.unary(
            PTransformTranslation.PAR_DO_TRANSFORM_URN,
            transform.getAnnotationsOrThrow(annotation)));
  }
}
