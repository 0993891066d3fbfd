package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.step.WindowInto;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.sdk.util.construction.WindowingStrategyTranslation;

/** Window.into. */
final class WindowIntoTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(PTransformTranslation.ASSIGN_WINDOWS_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        new Capability(
            "Assigning fixed, sliding and session windows",
            "native",
            "fnapi",
            "Objects are made only for a step that looks at its window"),
        Capability.userCode("Assigning other windows", ""));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    String name = transform.getUniqueName();
    Dataset input = job.components.onlyInput(transform);
    Dataset output = job.components.onlyOutput(transform);
    if (job.needsHarness(transform.getEnvironmentId())) {
      job.graph.addPortable(
          job.inHarness(name, ""),
          Code.Portable.of(
              transform.getSpec().getUrn(),
              transform.getSpec().getPayload(),
              job.environment(transform.getEnvironmentId()),
              input,
              output,
              output.windowFn().getClass().getName()),
          input);
      return true;
    }
    RunnerApi.WindowIntoPayload payload =
        RunnerApi.WindowIntoPayload.parseFrom(transform.getSpec().getPayload());
    WindowInto step =
        new WindowInto(WindowingStrategyTranslation.windowFnFromProto(payload.getWindowFn()));
    job.graph.addCompiled(
        step.isDeferred()
            ? Placement.inEngine(name, "assigned from timestamps where windows are needed")
            : Placement.compiled(name, ""),
        step,
        input,
        List.of(output.id()));
    return true;
  }
}
