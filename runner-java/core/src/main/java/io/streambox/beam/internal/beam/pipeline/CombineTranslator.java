package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.logical.Aggregate;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.SdkFunction;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.Combine.CombineFn;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.jspecify.annotations.Nullable;

/** Translates Combine.perKey, and so the global combines, which Beam builds from it. */
final class CombineTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(
        PTransformTranslation.COMBINE_PER_KEY_TRANSFORM_URN,
        PTransformTranslation.COMBINE_GLOBALLY_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    List<Capability> lines = new ArrayList<>(BuiltInAggregates.CAPABILITIES);
    lines.add(
        Capability.userCode(
            "Python's `sum`, `min`, `max`, `Count`, `Mean`, `Top` and `Distinct`",
            "Lifted into [a compiled stage](python-stages.md#combiners). Java merges their accumulators wherever it can give Python's result"));
    lines.add(
        Capability.userCode(
            "Any other `CombineFn`",
            "Lifted, unless a trigger counts elements, a custom `WindowFn` merges, or a stream's panes take their earliest timestamp. A harness lifts it neither in sessions nor where panes take their elements' timestamps"));
    lines.add(Capability.userCode("`CombineFnWithContext`", "Applied to whole groups"));
    return lines;
  }

  @Override
  public @Nullable List<Operator> translate(RunnerApi.PTransform transform, Translation translation)
      throws IOException {
    Components components = translation.components;
    RunnerApi.FunctionSpec spec = transform.getSpec();
    if (spec.getUrn().equals(PTransformTranslation.COMBINE_GLOBALLY_TRANSFORM_URN)) {
      // A global combine runs as its expansion. Its result is recorded for the optimizer, which
      // treats its parts differently if that result is only a side input.
      notePartsOfGlobalCombine(transform, components.onlyOutput(transform), translation);
      return null;
    }
    RunnerApi.CombinePayload payload = RunnerApi.CombinePayload.parseFrom(spec.getPayload());
    CombineFn<?, ?, ?> javaFn = null;
    if (!JavaCode.isIn(transform)) {
      noteIfPartOfPythonsGlobalCombine(transform, translation);
    } else if (JavaSerialization.fromBytes(
            payload.getCombineFn().getPayload().toByteArray(), "CombineFn")
        instanceof CombineFn<?, ?, ?> fn) {
      javaFn = fn;
    } else {
      // A CombineFnWithContext needs a window, and an accumulator here may span several. So the
      // transform runs as its expansion.
      return null;
    }
    Edge input = components.onlyInput(transform);
    Aggregate.Combiner combiner =
        new Aggregate.Combiner(
            new SdkFunction(
                components.environmentOf(transform),
                javaFn == null ? "" : javaFn.getClass().getName(),
                TransformPayload.unary(spec.getUrn(), spec.getPayload())),
            javaFn,
            components.coders.typeOf(payload.getAccumulatorCoderId()),
            javaFn == null ? null : BuiltInAggregates.recognize(javaFn, input.type().value()),
            PythonAnnotations.combineFnOf(transform),
            /* splitBySdk= */ components.leavesOf(transform).stream()
                .anyMatch(CombineTranslator::isPrecombine));
    Aggregate aggregate =
        Aggregate.of(transform.getUniqueName(), combiner, input, components.onlyOutput(transform));
    // An accumulating pane that has no new elements still has those of the panes before it.
    return List.of(
        PythonAnnotations.lacksIdentity(transform) && !input.panes().accumulates()
            ? aggregate.withPanes(input.panes().withoutEmptyPanes())
            : aggregate);
  }

  static boolean isPrecombine(RunnerApi.PTransform leaf) {
    return leaf.getSpec()
        .getUrn()
        .equals(PTransformTranslation.COMBINE_PER_KEY_PRECOMBINE_TRANSFORM_URN);
  }

  private static void notePartsOfGlobalCombine(
      RunnerApi.PTransform composite, Edge result, Translation translation) {
    for (RunnerApi.PTransform part : translation.components.partsOf(composite)) {
      translation.globalCombineResults.put(part.getUniqueName(), result);
      notePartsOfGlobalCombine(part, result, translation);
    }
  }

  /**
   * Records the result of the Python global combine that {@code perKey} is a part of, if there is
   * one. Such a combine has no URN, but ends with a step that drops its one key.
   */
  private static void noteIfPartOfPythonsGlobalCombine(
      RunnerApi.PTransform perKey, Translation translation) {
    Components components = translation.components;
    components
        .readersOf(components.onlyOutput(perKey))
        .filter(reader -> reader.getUniqueName().endsWith("/UnKey"))
        .forEach(
            unKey ->
                translation.globalCombineResults.put(
                    perKey.getUniqueName(), components.onlyOutput(unKey)));
  }
}
