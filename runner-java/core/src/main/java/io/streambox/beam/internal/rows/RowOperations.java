package io.streambox.beam.internal.rows;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.transforms.StreamIO;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.runners.AppliedPTransform;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.sdk.util.construction.SdkComponents;
import org.apache.beam.sdk.util.construction.TransformPayloadTranslatorRegistrar;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/** Gives our composites a URN and a payload. Other runners know neither, and run their parts. */
public final class RowOperations implements TransformPayloadTranslatorRegistrar {
  public static final String URN = "streambox:transform:rows:v1";

  @Override
  @SuppressWarnings("rawtypes")
  public Map<Class<? extends PTransform>, Payloads> getTransformPayloadTranslators() {
    Map<Class<? extends PTransform>, Payloads> translators = new HashMap<>();
    for (Class<? extends PTransform> type :
        List.of(
            StreamIO.Read.class,
            StreamIO.ReadWithDeadLetters.class,
            TestRows.class,
            LookUpRows.class,
            SummarizeRows.class,
            JoinRows.class,
            LastRows.class)) {
      translators.put(type, new Payloads());
    }
    return translators;
  }

  /** A payload is the serialised transform. */
  public static final class Payloads
      implements PTransformTranslation.TransformPayloadTranslator<PTransform<?, ?>> {
    @Override
    public String getUrn() {
      return URN;
    }

    @Override
    public RunnerApi.FunctionSpec translate(
        AppliedPTransform<?, ?, PTransform<?, ?>> application, SdkComponents components) {
      byte[] payload = JavaSerialization.toBytes(application.getTransform());
      return RunnerApi.FunctionSpec.newBuilder()
          .setUrn(URN)
          .setPayload(ByteString.copyFrom(payload))
          .build();
    }
  }
}
