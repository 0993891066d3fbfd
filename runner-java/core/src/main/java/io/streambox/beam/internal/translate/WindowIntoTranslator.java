package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.step.WindowInto;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.WindowingStrategyTranslation;

/** Window.into. */
final class WindowIntoTranslator implements TransformTranslator {
  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    RunnerApi.WindowIntoPayload payload =
        RunnerApi.WindowIntoPayload.parseFrom(transform.getSpec().getPayload());
    WindowInto step =
        new WindowInto(WindowingStrategyTranslation.windowFnFromProto(payload.getWindowFn()));
    String name = transform.getUniqueName();
    job.graph.addStep(
        step.isDeferred()
            ? Placement.inEngine(name, "assigned from timestamps where windows are needed")
            : Placement.compiled(name, ""),
        transform.getInputsMap().values(),
        List.of(Components.onlyOutput(transform)),
        step);
    return true;
  }
}
