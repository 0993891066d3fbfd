package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.SdkPayload;
import java.util.Objects;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * A transform's proto, as the logical plan carries it. The tags of its inputs and outputs are kept,
 * but its PCollections are replaced by the plan's edges when a stage is described to a harness.
 */
record TransformPayload(RunnerApi.PTransform proto) implements SdkPayload {
  /** Returns a transform of the runner's own making, with one input and one output. */
  static TransformPayload unary(String urn, ByteString payload) {
    return new TransformPayload(
        RunnerApi.PTransform.newBuilder()
            .setSpec(RunnerApi.FunctionSpec.newBuilder().setUrn(urn).setPayload(payload))
            .putInputs("in", "")
            .putOutputs("out", "")
            .build());
  }

  static RunnerApi.PTransform unwrap(@Nullable SdkPayload payload) {
    return ((TransformPayload) Objects.requireNonNull(payload)).proto;
  }
}
