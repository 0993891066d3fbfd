package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.step.WindowInto;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.sdk.util.construction.WindowingStrategyTranslation;

/** Window.into. */
final class WindowIntoTranslator implements TransformTranslator {
  private static final String PYTHON_SDK = "beam:version:sdk_base:apache/beam_python";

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
            "Objects are made only for a step that looks at its window. In Python, native only just before a `GroupByKey` or a combine of numbers"),
        Capability.userCode("Assigning other windows", ""));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    String name = transform.getUniqueName();
    Dataset input = job.components.onlyInput(transform);
    Dataset output = job.components.onlyOutput(transform);
    boolean isForeign = job.needsHarness(transform.getEnvironmentId());
    if (isForeign
        && !(job.coders.encodeAlike(input.coderId(), output.coderId())
            && isWorthTakingFromPython(transform, output, job))) {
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
        new WindowInto(
            WindowingStrategyTranslation.windowFnFromProto(payload.getWindowFn()), isForeign);
    job.graph.addCompiled(
        step.isDeferred()
            ? Placement.inEngine(name, "assigned from timestamps where windows are needed")
            : Placement.compiled(name, ""),
        step,
        input,
        List.of(output.id()));
    return true;
  }

  /**
   * Python takes longer to assign a window than to send an element out and read it back. That is
   * done only for elements that are about to be grouped, and so are sure to be encodable.
   */
  private static boolean isWorthTakingFromPython(
      RunnerApi.PTransform transform, Dataset output, Translation job) {
    if (job.settings.forcesFnApi()
        || WindowAssigner.of(output.windowFn()) == null
        || job.components.environment(job.environmentOf(transform)).getCapabilitiesList().stream()
            .noneMatch(capability -> capability.startsWith(PYTHON_SDK))) {
      return false;
    }
    // A lifted combine would not otherwise encode its values.
    return job.components
        .readersOf(output)
        .allMatch(
            reader ->
                switch (reader.getSpec().getUrn()) {
                  case PTransformTranslation.GROUP_BY_KEY_TRANSFORM_URN -> true;
                  case PTransformTranslation.COMBINE_PER_KEY_TRANSFORM_URN ->
                      job.coders.isNumber(job.coders.valueOf(output.coderId()));
                  default -> reader.getSubtransformsCount() > 0;
                });
  }
}
