package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.rows.FilterRows;
import io.streambox.beam.internal.rows.JoinRows;
import io.streambox.beam.internal.rows.LastRows;
import io.streambox.beam.internal.rows.LookUpRows;
import io.streambox.beam.internal.rows.SummarizeRows;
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

/**
 * Gives the composites of {@code io.streambox.beam.transforms} a URN and a payload in the portable
 * proto. Other runners do not know that URN, and so run the composites' parts.
 */
public final class RowTransformRegistrar implements TransformPayloadTranslatorRegistrar {
  static final String URN = "streambox:transform:rows:v1";

  @Override
  @SuppressWarnings("rawtypes")
  public Map<Class<? extends PTransform>, Payloads> getTransformPayloadTranslators() {
    Map<Class<? extends PTransform>, Payloads> translators = new HashMap<>();
    for (Class<? extends PTransform> type :
        List.of(
            StreamIO.Read.class,
            StreamIO.ReadWithDeadLetters.class,
            FilterRows.class,
            LookUpRows.class,
            SummarizeRows.class,
            JoinRows.class,
            LastRows.class)) {
      translators.put(type, new Payloads());
    }
    return translators;
  }

  /** Makes the payload of such a composite, which is the serialised transform. */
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
