package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.proto.Source;
import io.streambox.beam.internal.step.ScriptInput;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** TestStream: a source that plays its next event whenever the job is idle. */
final class TestStreamTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(PTransformTranslation.TEST_STREAM_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        Capability.inRunner(
            "`TestStream`",
            "Processing time starts where the DirectRunner's does, and moves only as scripted"),
        Capability.refused("`TestStream` with several outputs, or from a service", ""));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    RunnerApi.TestStreamPayload payload =
        RunnerApi.TestStreamPayload.parseFrom(transform.getSpec().getPayload());
    if (transform.getOutputsCount() != 1 || !payload.getEndpoint().getUrl().isEmpty()) {
      job.refuse(transform, "a TestStream with several outputs, or from a service");
      return true;
    }
    job.graph.addSource(
        Placement.compiled(transform.getUniqueName(), "scripted source"),
        Source.newBuilder().setScripted(true),
        new ScriptInput(payload.getEventsList(), job.coders.get(payload.getCoderId())),
        job.components.onlyOutput(transform));
    return true;
  }
}
