package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.step.RowInput;
import io.streambox.beam.internal.step.RowSink;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.Combine.CombineFn;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/** Combine.perKey, and so the global combines, which Beam builds from it. */
final class CombineTranslator implements TransformTranslator {

  @Override
  public List<String> urns() {
    return List.of(
        PTransformTranslation.COMBINE_PER_KEY_TRANSFORM_URN,
        PTransformTranslation.COMBINE_GLOBALLY_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        new Capability(
            "`Count`, `Sum`, `Min`, `Max`, `Mean`",
            "native",
            "fnapi",
            "Of ints, longs and doubles"),
        new Capability(
            "`Top` in natural order",
            "native",
            "fnapi",
            "Up to 1,024 ints, longs or doubles, in windows that fire once"),
        new Capability("`Distinct`", "native", "fnapi", ""),
        Capability.userCode(
            "Any other `CombineFn`",
            "Lifted, unless windows merge, a trigger counts elements or panes take their elements' timestamps"),
        Capability.userCode("`CombineFnWithContext`", "Applied to whole groups"));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    if (transform.getSpec().getUrn().equals(PTransformTranslation.COMBINE_GLOBALLY_TRANSFORM_URN)) {
      job.views.noteGlobalCombine(transform);
      return false;
    }
    RunnerApi.CombinePayload payload =
        RunnerApi.CombinePayload.parseFrom(transform.getSpec().getPayload());
    if (!JavaCode.isIn(payload)) {
      job.views.noteCombineOfAnotherSdk(transform);
      new UserCombine(transform, payload, "", job).add();
      return true;
    }
    Object fn =
        JavaSerialization.fromBytes(payload.getCombineFn().getPayload().toByteArray(), "CombineFn");
    if (!(fn instanceof CombineFn)) {
      // One that takes a context needs a window, and an accumulator here may span several.
      return false;
    }
    NativeAggregate aggregate = NativeAggregate.of(fn);
    boolean isOurs = !job.needsHarness(job.environmentOf(transform));
    NativeTop top =
        isOurs ? NativeTop.of(fn, job.components.onlyInput(transform), job.coders) : null;
    if (isOurs && aggregate != null) {
      addNative(transform, aggregate, job);
    } else if (top != null) {
      addNative(transform, top.aggregate(), job).untriggered().setTop(top.spec());
    } else {
      new UserCombine(transform, payload, fn.getClass().getName(), job).add();
    }
    return true;
  }

  private static Groupings addNative(
      RunnerApi.PTransform transform, NativeAggregate aggregate, Translation job) {
    String name = transform.getUniqueName();
    Dataset input = job.graph.compiled(name, job.components.onlyInput(transform));
    Rows pairs = job.graph.rows(input, Rows.Form.PAIRS);
    Groupings grouping =
        new Groupings(
            job, name, input, aggregate.reduction(), Groupings.Values.ELEMENTS, aggregate.name());
    job.graph.noteRows(pairs, grouping.node);
    job.graph.addCompiledWrite(
        Placement.compiled(name, "writes rows"),
        new RowSink(pairs.forJava(job.coders, aggregate.inputs())).to(grouping.node),
        input,
        grouping.node);
    job.graph.addCompiledReader(
        grouping.addReadingNode(),
        RowInput.of(pairs.forJava(job.coders, aggregate.results())),
        job.components.onlyOutput(transform));
    return grouping;
  }
}
