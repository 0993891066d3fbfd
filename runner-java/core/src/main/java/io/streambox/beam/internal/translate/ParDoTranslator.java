package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.files.WriteFilesFn;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.state.Mutations;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.jspecify.annotations.Nullable;

/** ParDo. */
final class ParDoTranslator implements TransformTranslator {
  /**
   * For {@code withMaxReadTime}, it reads each of up to 100 splits for the whole of that time. They
   * must be read at once, or the job would take 100 times as long.
   */
  private static final String TIMED_READ =
      "org.apache.beam.sdk.io.BoundedReadFromUnboundedSource$ReadFn";

  @Override
  public List<String> urns() {
    return List.of(PTransformTranslation.PAR_DO_TRANSFORM_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        Capability.userCode("`ParDo`, with several outputs, schemas and metrics", ""),
        Capability.userCode(
            "Side inputs of every kind, windowed and triggered",
            "Kept in the engine. A triggered one is its latest pane"),
        Capability.userCode(
            "Value, bag, combining, map, set, multimap and ordered-list state",
            "Kept in the engine, and freed when its window expires"),
        Capability.userCode(
            "Timers, timer families, `@OnWindowExpiration`, `@RequiresTimeSortedInput`",
            "Kept in the engine"),
        Capability.userCode(
            "Splittable DoFns, bounded and unbounded",
            "Split while they run when threads are idle"),
        Capability.userCode(
            "Bundle finalization, `@RequiresStableInput`",
            "Both wait for a checkpoint, if the job takes any"),
        Capability.inRunner(
            "Choosing shards for `FileIO`, `TextIO` and other file sinks",
            "A file for each 64 MiB of a destination's encoded records in a window"),
        Capability.refused(
            "State or timers in windows that have yet to merge", "Beam does not define it"));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    DoFn<?, ?> doFn = JavaCode.doFnIn(transform);
    WriteFilesFn writer = doFn == null ? null : WriteFilesFn.of(doFn);
    if (writer != null) {
      job.fileWrites.add(transform, writer);
    } else {
      add(transform, doFn, job);
    }
    return true;
  }

  /** {@code doFn} is null if it is another SDK's. */
  static void add(RunnerApi.PTransform transform, @Nullable DoFn<?, ?> doFn, Translation job)
      throws IOException {
    RunnerApi.ParDoPayload payload =
        RunnerApi.ParDoPayload.parseFrom(transform.getSpec().getPayload());

    ParDoParts parDo = new ParDoParts(transform, payload, doFn, job);
    if (parDo.isStateful() && parDo.input.windowsMerge()) {
      job.refuse(transform, "state or timers in windows that have yet to merge");
    } else if (payload.getStateSpecsCount() + payload.getTimerFamilySpecsCount()
        > Mutations.MAX_NUMBERS) {
      job.refuse(transform, "more than " + Mutations.MAX_NUMBERS + " state variables and timers");
    } else if (job.needsHarness(transform.getEnvironmentId())) {
      new PortableParDo(parDo, job).add();
    } else {
      new CompiledParDo(parDo, job).add();
    }
    if (doFn != null && doFn.getClass().getName().equals(TIMED_READ)) {
      job.graph.nodesMaking(parDo.input).stream()
          .filter(Node.Builder::hasStage)
          .forEach(node -> node.getStageBuilder().setTakesSpareThreads(true).setMaxTaskRows(1));
    }
  }
}
