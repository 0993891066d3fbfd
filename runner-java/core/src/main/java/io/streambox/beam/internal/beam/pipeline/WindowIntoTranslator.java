package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.SdkFunction;
import io.streambox.beam.internal.logical.Window;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** Translates Window.into. */
final class WindowIntoTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(PTransformTranslation.ASSIGN_WINDOWS_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        Capability.builtIn(
            "Assigning fixed, sliding and session windows",
            "Objects are made only for a step that looks at its window. In Python, native only just before a `GroupByKey`, a native transform of rows, or a combine of numbers. A compiled stage assigns its combine's fixed and sliding windows itself"),
        Capability.userCode("Assigning other windows", ""));
  }

  @Override
  public List<Operator> translate(RunnerApi.PTransform transform, Translation translation)
      throws IOException {
    Components components = translation.components;
    Edge output = components.onlyOutput(transform);
    RunnerApi.FunctionSpec spec = transform.getSpec();
    Environment environment = components.environment(transform.getEnvironmentId());
    // A transform may have replaced the output's strategy, so the function is read from the
    // payload.
    WindowFn<?, ?> fn =
        StrategyTable.windowFn(
            RunnerApi.WindowIntoPayload.parseFrom(spec.getPayload()).getWindowFn(),
            output.windowing().windowType());
    SdkFunction portableFn =
        new SdkFunction(
            environment,
            output.windowing().fn().getClass().getName(),
            TransformPayload.unary(spec.getUrn(), spec.getPayload()));
    return List.of(
        new Window(
            transform.getUniqueName(),
            fn,
            portableFn,
            environment.usesHarness(),
            components.onlyInput(transform),
            output));
  }
}
