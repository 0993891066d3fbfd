package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.beam.PrivateFields;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.proto.RowBranch;
import io.streambox.beam.internal.rows.Leaf;
import io.streambox.beam.internal.rows.Selection;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.schemas.FieldAccessDescriptor;
import org.apache.beam.sdk.schemas.transforms.Group;
import org.apache.beam.sdk.schemas.transforms.Select;
import org.apache.beam.sdk.transforms.Distinct;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/**
 * Beam's own transforms that a row plan can do. Select, Group and Distinct have no URN, and are
 * known by their private DoFns. Whatever it declines is translated as usual.
 */
final class SchemaTransformTranslator implements TransformTranslator {
  /** Group and Distinct each make keys, combine, and drop the keys again. */
  private static final int COMBINING_PARTS = 3;

  @Override
  public List<String> urns() {
    return List.of();
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        new Capability(
            "`Select`, `Window.into`, `Flatten` and `Distinct` of rows that are in the engine",
            "native",
            "fnapi",
            "They stay there"),
        new Capability(
            "`Group.byFieldNames(...).aggregateField(...)`",
            "native",
            "fnapi",
            "With `Count`, `Sum`, `Min`, `Max` and `Mean`; with several, only in windows that fire once"));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    Collection<String> inputs = transform.getInputsMap().values();
    if (inputs.isEmpty()
        || transform.getOutputsCount() != 1
        || !inputs.stream().allMatch(job::produces)) {
      return false;
    }
    boolean areNative = inputs.stream().allMatch(job.rowPlans::has);
    return switch (transform.getSpec().getUrn()) {
      case PTransformTranslation.FLATTEN_TRANSFORM_URN -> areNative && addFlatten(transform, job);
      case PTransformTranslation.ASSIGN_WINDOWS_TRANSFORM_URN ->
          areNative && addWindows(transform, job);
      case PTransformTranslation.PAR_DO_TRANSFORM_URN -> areNative && addSelect(transform, job);
      default -> inputs.size() == 1 && addCombining(transform, job);
    };
  }

  private static boolean keepsFields(Dataset input, Dataset output, Translation job) {
    return job.rowPlans.holds(output, Leaf.describe(job.rowPlans.leavesOf(input)));
  }

  private static boolean addFlatten(RunnerApi.PTransform transform, Translation job) {
    Dataset output = job.components.onlyOutput(transform);
    List<Dataset> inputs =
        transform.getInputsMap().values().stream().map(job.components::dataset).toList();
    // Sessions of different gaps may be flattened, and a row does not bear its own.
    WindowAssigner assigner = WindowAssigner.of(output.windowFn());
    if (!inputs.stream()
        .allMatch(
            input ->
                keepsFields(input, output, job)
                    && Objects.equals(WindowAssigner.of(input.windowFn()), assigner))) {
      return false;
    }
    job.rowPlans.extend(
        inputs.stream().flatMap(input -> job.rowPlans.feedsOf(input).stream()).toList(),
        Placement.inEngine(transform.getUniqueName(), ""),
        UnaryOperator.identity(),
        output);
    return true;
  }

  private static boolean addWindows(RunnerApi.PTransform transform, Translation job) {
    Dataset input = job.components.onlyInput(transform);
    Dataset output = job.components.onlyOutput(transform);
    List<RowFeed> feeds = job.rowPlans.feedsOf(input);
    WindowAssigner assigner = WindowAssigner.of(output.windowFn());
    // A row that is in several windows must come out several times.
    if ((assigner == null && output.windowFn().getClass() != GlobalWindows.class)
        || feeds.stream().anyMatch(feed -> feed.branch().getWindows() == RowBranch.Windows.SLIDING)
        || !keepsFields(input, output, job)) {
      return false;
    }
    job.rowPlans.extend(
        feeds,
        Placement.inEngine(transform.getUniqueName(), ""),
        feed -> feed.inWindows(kindOf(output.windowFn()), assigner),
        output);
    return true;
  }

  private static RowBranch.Windows kindOf(WindowFn<?, ?> windows) {
    if (windows instanceof FixedWindows) {
      return RowBranch.Windows.FIXED;
    } else if (windows instanceof SlidingWindows) {
      return RowBranch.Windows.SLIDING;
    }
    return windows instanceof Sessions ? RowBranch.Windows.SESSIONS : RowBranch.Windows.GLOBAL;
  }

  private static boolean addSelect(RunnerApi.PTransform transform, Translation job)
      throws IOException {
    DoFn<?, ?> doFn =
        job.needsHarness(transform.getEnvironmentId()) ? null : JavaCode.doFnIn(transform);
    Object selector =
        doFn != null && doFn.getClass().getEnclosingClass() == Select.class
            ? PrivateFields.read(doFn, "rowSelector")
            : null;
    if (selector == null
        || !(PrivateFields.read(selector, "fieldAccessDescriptor")
            instanceof FieldAccessDescriptor access)) {
      return false;
    }
    Dataset input = job.components.onlyInput(transform);
    Dataset output = job.components.onlyOutput(transform);
    List<Leaf> selected =
        Selection.of(access, Objects.requireNonNull(job.rowPlans.coderOf(input)).getSchema());
    if (selected == null || !job.rowPlans.holds(output, Leaf.describe(selected))) {
      return false;
    }
    job.rowPlans.extend(
        job.rowPlans.feedsOf(input),
        Placement.inEngine(transform.getUniqueName(), "copies nothing"),
        feed -> feed.withColumns(feed.columnsOf(selected)),
        output);
    return true;
  }

  private static boolean addCombining(RunnerApi.PTransform transform, Translation job)
      throws IOException {
    if (transform.getSubtransformsCount() != COMBINING_PARTS
        || job.needsHarness(job.environmentOf(transform))) {
      return false;
    }
    // A user's composite that ends with one of them has its DoFn a level further down.
    RunnerApi.PTransform last =
        job.components.transform(transform.getSubtransforms(COMBINING_PARTS - 1));
    Dataset output = job.components.onlyOutput(transform);
    DoFn<?, ?> doFn =
        last.getSubtransformsCount() == 1 && last.getOutputsMap().containsValue(output.id())
            ? JavaCode.doFnIn(job.components.transform(last.getSubtransforms(0)))
            : null;
    Class<?> owner = doFn == null ? null : doFn.getClass().getEnclosingClass();
    Dataset input = job.components.onlyInput(transform);
    if (doFn != null && owner == Group.CombineFieldsByFields.class) {
      FieldAggregation group = FieldAggregation.of(PrivateFields.read(doFn, "this$0"), input, job);
      return group != null && group.add(transform.getUniqueName(), input, output, job);
    }
    // Without panes to tell apart, Distinct is a grouping that keeps only its keys.
    return owner == Distinct.class
        && job.rowPlans.has(input.id())
        && Groupings.closesOnce(input)
        && FieldAggregation.distinct(job.rowPlans.leavesOf(input))
            .add(transform.getUniqueName(), input, output, job);
  }
}
