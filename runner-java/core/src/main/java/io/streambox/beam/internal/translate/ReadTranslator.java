package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.beam.PrivateFields;
import io.streambox.beam.internal.step.SourceInput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.io.BoundedSource;
import org.apache.beam.sdk.io.Read;
import org.apache.beam.sdk.io.Source;
import org.apache.beam.sdk.io.UnboundedSource;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.values.ValueWithRecordId;
import org.jspecify.annotations.Nullable;

/**
 * Read. Beam expands it to an Impulse, a DoFn that outputs the source, and a splittable DoFn that
 * reads it (then, if it is unbounded, one that strips record ids). This finds that chain and drives
 * the source directly.
 *
 * <p>For a source whose records need deduplication Beam adds a Deduplicate too, but leaves its
 * output unused. Such a Read keeps its expansion, with that step put into the chain.
 */
final class ReadTranslator implements TransformTranslator {
  private static final String OUTPUT_SOURCE = Read.class.getName() + "$OutputSingleSource";
  private static final int BOUNDED_LEAVES = 3;
  private static final int UNBOUNDED_LEAVES = 4;

  @Override
  public List<String> urns() {
    return List.of();
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        Capability.userCode(
            "`Read`, bounded and unbounded",
            "Driven directly, unless its records need deduplication; then, and in a harness, it is a splittable DoFn"));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    // One that only wraps a Read is left to be expanded, so that metrics bear the usual name.
    List<RunnerApi.PTransform> leaves = new ArrayList<>();
    if (transform.getInputsCount() == 0 && transform.getSubtransformsCount() > 1) {
      addLeaves(transform, job, leaves);
    }
    Source<?> source = leaves.size() < BOUNDED_LEAVES ? null : sourceIn(leaves.get(1));
    if (source instanceof UnboundedSource<?, ?> unbounded && unbounded.requiresDeduping()) {
      return addDeduplicated(transform, leaves, job);
    } else if (source == null
        || !isExactlyRead(source, leaves)
        || job.needsHarness(job.environmentOf(transform))) {
      return false;
    }
    boolean bounded = source instanceof BoundedSource;

    Placement placement =
        Placement.compiled(
            transform.getUniqueName(), (bounded ? "bounded" : "unbounded") + " source");
    job.graph.addSource(
        placement,
        io.streambox.beam.internal.proto.Source.newBuilder().setBounded(bounded),
        new SourceInput(source),
        job.components.onlyOutput(leaves.get(leaves.size() - 1)));
    return true;
  }

  private static boolean addDeduplicated(
      RunnerApi.PTransform read, List<RunnerApi.PTransform> leaves, Translation job)
      throws IOException {
    List<String> parts = read.getSubtransformsList();
    if (parts.size() != UNBOUNDED_LEAVES + 1 || !endsByStrippingIds(leaves)) {
      return false;
    }
    RunnerApi.PTransform deduplicate = job.components.transform(parts.get(UNBOUNDED_LEAVES - 1));
    PipelineTranslator.translateAll(parts.subList(0, UNBOUNDED_LEAVES), job);
    ParDoBuilder.from(leaves.get(leaves.size() - 1), job)
        .reading(job.components.onlyOutput(deduplicate))
        .add();
    return true;
  }

  private static void addLeaves(
      RunnerApi.PTransform transform, Translation job, List<RunnerApi.PTransform> leaves) {
    if (transform.getSubtransformsCount() == 0) {
      leaves.add(transform);
    }
    for (String id : transform.getSubtransformsList()) {
      addLeaves(job.components.transform(id), job, leaves);
    }
  }

  private static @Nullable Source<?> sourceIn(RunnerApi.PTransform leaf) throws IOException {
    DoFn<?, ?> doFn = JavaCode.doFnIn(leaf);
    return doFn != null
            && doFn.getClass().getName().equals(OUTPUT_SOURCE)
            && PrivateFields.read(doFn, "source") instanceof Source<?> source
        ? source
        : null;
  }

  /** The source's DoFn is private to Read, so the leaves around it are known to be Read's. */
  private static boolean isExactlyRead(Source<?> source, List<RunnerApi.PTransform> leaves)
      throws IOException {
    return source instanceof UnboundedSource
        ? leaves.size() == UNBOUNDED_LEAVES && endsByStrippingIds(leaves)
        : leaves.size() == BOUNDED_LEAVES;
  }

  /** Whether the last leaf takes the records straight from the DoFn that reads them. */
  private static boolean endsByStrippingIds(List<RunnerApi.PTransform> leaves) throws IOException {
    RunnerApi.PTransform last = leaves.get(leaves.size() - 1);
    return last.getInputsMap().values().containsAll(leaves.get(2).getOutputsMap().values())
        && JavaCode.doFnIn(last) instanceof ValueWithRecordId.StripIdsDoFn;
  }
}
