package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.logical.MicrosecondFns;
import io.streambox.beam.internal.logical.SdkFunction;
import io.streambox.beam.internal.python.combiners.PythonCombineFn;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/** The annotations and capabilities by which the planner and our Python package talk. */
final class PythonAnnotations {
  private static final String ATTACH_MICROSECONDS = "streambox:attach_microseconds:v1";
  private static final String RESTORE_MICROSECONDS = "streambox:restore_microseconds:v1";
  private static final String COMPILES_PREFIX = "streambox:compiles:";
  private static final String NOT_COMPILED = "streambox:not_compiled:v1";
  private static final String REMARK = "streambox:remark:v1";
  private static final String COMPILE = "streambox:compile:v1";
  private static final String COMBINE_FN = "streambox:combine_fn:v1";
  private static final String COMPENSATED_SUM = "streambox:compensated_sum:v1";
  private static final String NO_IDENTITY = "streambox:no_identity:v1";

  private PythonAnnotations() {}

  /** Returns the kinds of transform that the environment's harnesses offer to compile. */
  static Set<String> compiledUrns(RunnerApi.Environment environment) {
    return environment.getCapabilitiesList().stream()
        .filter(capability -> capability.startsWith(COMPILES_PREFIX))
        .map(capability -> capability.substring(COMPILES_PREFIX.length()))
        .collect(Collectors.toUnmodifiableSet());
  }

  /** Returns why the package cannot compile the transform's DoFn, or an empty string if it can. */
  static String whyNotCompiled(RunnerApi.PTransform transform) {
    return transform.getAnnotationsOrDefault(NOT_COMPILED, ByteString.EMPTY).toStringUtf8();
  }

  /** Returns what the package says of how it compiles the transform, which may be nothing. */
  static String remarkOn(RunnerApi.PTransform transform) {
    return transform.getAnnotationsOrDefault(REMARK, ByteString.EMPTY).toStringUtf8();
  }

  /** Returns the transform, marked as one that cannot be compiled for the given reason. */
  static RunnerApi.PTransform notCompiled(RunnerApi.PTransform transform, String reason) {
    return transform.toBuilder()
        .putAnnotations(NOT_COMPILED, ByteString.copyFromUtf8(reason))
        .build();
  }

  /** Returns Java's equivalent of a combine's function, or null if the package has named none. */
  static @Nullable PythonCombineFn combineFnOf(RunnerApi.PTransform combine) {
    return combine.containsAnnotations(COMBINE_FN)
        ? PythonCombineFn.parse(
            combine.getAnnotationsOrThrow(COMBINE_FN).toStringUtf8(),
            combine.containsAnnotations(COMPENSATED_SUM))
        : null;
  }

  /** Returns whether the combine's function raises an error for no inputs, as {@code min} does. */
  static boolean lacksIdentity(RunnerApi.PTransform combine) {
    return combine.containsAnnotations(NO_IDENTITY);
  }

  /** Tells the harness to compile the transform. */
  static void markCompiled(RunnerApi.PTransform.Builder transform) {
    transform.putAnnotations(COMPILE, ByteString.EMPTY);
  }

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

  /** Returns the ParDo whose payload the annotation holds. */
  static SdkFunction parDoIn(
      RunnerApi.PTransform transform, String annotation, Environment environment) {
    return new SdkFunction(
        environment,
        /* userClass= */ "",
        TransformPayload.unary(
            PTransformTranslation.PAR_DO_TRANSFORM_URN,
            transform.getAnnotationsOrThrow(annotation)));
  }
}
