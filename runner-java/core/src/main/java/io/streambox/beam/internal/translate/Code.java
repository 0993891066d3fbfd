package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.fnapi.StageDescription;
import io.streambox.beam.internal.step.SideInput;
import io.streambox.beam.internal.step.StepFactory;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/** What a step of the job runs. */
sealed interface Code {
  /** Java, called directly. */
  record Compiled(StepFactory factory) implements Code {}

  /**
   * A transform for an SDK harness.
   *
   * @param userClass what shows in a stack trace that passes through it, or empty
   * @param sideInputs only for the steps of a stage's first ParDo, as are the other two
   */
  record Portable(
      RunnerApi.PTransform transform,
      String userClass,
      List<SideInput> sideInputs,
      StageDescription.@Nullable Keyed keyed,
      StageDescription.@Nullable Splittable splittable)
      implements Code {
    Portable(RunnerApi.PTransform transform, String userClass) {
      this(transform, userClass, List.of(), null, null);
    }

    /** A transform with one input and one output. */
    static Portable of(
        String urn,
        ByteString payload,
        String environment,
        Dataset input,
        Dataset output,
        String userClass) {
      return new Portable(
          RunnerApi.PTransform.newBuilder()
              .setSpec(RunnerApi.FunctionSpec.newBuilder().setUrn(urn).setPayload(payload))
              .setEnvironmentId(environment)
              .putInputs("in", input.id())
              .putOutputs("out", output.id())
              .build(),
          userClass);
    }
  }

  /** Passes on what it gets, in a stage of either kind. */
  record Flatten() implements Code {}

  /** Writes rows to a port, in a stage of either kind. */
  record Write(Rows rows, int port) implements Code {}
}
