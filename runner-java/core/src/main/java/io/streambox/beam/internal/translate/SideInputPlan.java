package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.proto.SideInput.EarliestNeed;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.step.RowSink;
import io.streambox.beam.internal.step.SideInput;
import io.streambox.beam.internal.step.SideInputs;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.util.construction.PCollectionViewTranslation;
import org.apache.beam.sdk.util.construction.ParDoTranslation;
import org.apache.beam.sdk.util.construction.SdkComponents;
import org.apache.beam.sdk.values.PCollectionViews;
import org.jspecify.annotations.Nullable;

/** The side inputs of one ParDo, for each of the stages that need them. */
final class SideInputPlan {
  private record Use(
      String tag,
      RunnerApi.SideInput proto,
      Dataset data,
      Views.Kept view,
      long retention,
      @Nullable EarliestNeed need) {
    /** Then the engine holds back all input until it is ready, and none need be handed back. */
    boolean isAllOrNothing() {
      return data.windowFn() instanceof GlobalWindows || (data.bounded() && !view.triggered());
    }
  }

  private final Translation job;
  private final RunnerApi.ParDoPayload payload;
  private final List<Use> uses = new ArrayList<>();

  /**
   * {@code keepForever} is for a reader whose watermark may pass the windows that it still needs.
   */
  SideInputPlan(
      RunnerApi.PTransform transform,
      RunnerApi.ParDoPayload payload,
      Dataset main,
      boolean keepForever,
      Translation job)
      throws IOException {
    this.job = job;
    this.payload = payload;
    for (Map.Entry<String, RunnerApi.SideInput> entry : payload.getSideInputsMap().entrySet()) {
      RunnerApi.SideInput proto = entry.getValue();
      Dataset side = job.components.dataset(transform.getInputsOrThrow(entry.getKey()));
      if (!JavaCode.isIn(payload) && !side.bounded()) {
        if (side.windowFn() instanceof ForeignWindowFn || side.windowsMerge()) {
          job.refuse(
              transform, "an unbounded side input in sessions or another SDK's custom windows");
          continue;
        }
        proto = withDefaultMapping(proto, side);
      }
      Views.Kept view =
          JavaCode.isIn(payload)
              ? job.views.of(
                  side,
                  PCollectionViewTranslation.viewFnFromProto(proto.getViewFn())
                      instanceof PCollectionViews.IsSingletonView)
              : job.views.forAnotherSdk(side);
      long retention = keepForever || side.bounded() ? EventTime.FOREVER : retention(main, proto);
      EarliestNeed need = side.bounded() || view.triggered() ? null : earliestNeed(main, proto);
      uses.add(new Use(entry.getKey(), proto, side, view, retention, need));
    }
  }

  /** Another SDK's mapping cannot be run here, but only Java lets its users choose one. */
  private static RunnerApi.SideInput withDefaultMapping(RunnerApi.SideInput proto, Dataset side) {
    return proto.toBuilder()
        .setWindowMappingFn(
            ParDoTranslation.translateWindowMappingFn(
                side.windowFn().getDefaultWindowMappingFn(), SdkComponents.create()))
        .build();
  }

  /** A window of the view is needed until every main window that maps to it has expired. */
  private static long retention(Dataset main, RunnerApi.SideInput sideInput) throws IOException {
    if (main.bounded() || main.windowFn() instanceof GlobalWindows) {
      return EventTime.FOREVER;
    }
    return Math.min(lookback(sideInput) + main.allowedLateness(), EventTime.FOREVER);
  }

  private static long lookback(RunnerApi.SideInput sideInput) throws IOException {
    return EventTime.lengthOf(
        PCollectionViewTranslation.windowMappingFnFromProto(sideInput.getWindowMappingFn())
            .maximumLookback());
  }

  private static @Nullable EarliestNeed earliestNeed(Dataset main, RunnerApi.SideInput sideInput)
      throws IOException {
    WindowAssigner assigner = WindowAssigner.of(main.windowFn());
    return assigner == null || assigner.sessions()
        ? null
        : EarliestNeed.newBuilder()
            .setReaderAssigner(Windowings.describe(assigner))
            .setLookback(lookback(sideInput))
            .build();
  }

  boolean isEmpty() {
    return uses.isEmpty();
  }

  /** A stage of the engine's plan that reads them. */
  Stage.Builder newStage() {
    Stage.Builder stage = Stage.newBuilder();
    for (Use use : uses) {
      var side =
          stage
              .addSideInputsBuilder()
              .setView(use.view().node())
              .setNeedsWholeView(use.isAllOrNothing())
              .setRetention(use.retention());
      if (use.need() != null && !use.isAllOrNothing()) {
        side.setEarliestNeed(use.need());
      }
    }
    return stage;
  }

  /** For a compiled step. {@code input} is its stage's, if it must hand back what is not ready. */
  SideInputs forJava(@Nullable Rows input) {
    if (isEmpty()) {
      return SideInputs.NONE;
    }
    return new SideInputs(
        newSideInputs(UnaryOperator.identity()),
        JavaCode.isIn(payload) ? ParDoTranslation.getSideInputMapping(payload) : Map.of(),
        input == null ? null : new RowSink(input.forJava(job.coders)));
  }

  List<SideInput> forHarness() {
    return newSideInputs(job.coders::wire);
  }

  /** A harness decodes a side input with its collection's coder, so it gets one with the wire's. */
  void addTo(RunnerApi.PTransform.Builder transform) {
    for (Use use : uses) {
      transform.putInputs(
          use.tag(), job.components.derive(use.data(), job.coders.wire(use.data().coderId())).id());
    }
  }

  private List<SideInput> newSideInputs(UnaryOperator<String> coder) {
    List<SideInput> sideInputs = new ArrayList<>();
    for (Use use : uses) {
      Views.Kept view = use.view();
      sideInputs.add(
          new SideInput(
              sideInputs.size(),
              use.tag(),
              use.proto(),
              job.coders.get(coder.apply(use.data().coderId())),
              view.rows().forJava(job.coders),
              new SideInput.Timing(view.allowedLateness(), use.retention(), view.triggered())));
    }
    return sideInputs;
  }

  /**
   * The elements of {@code input}, each once its windows can be read. For stages that cannot wait.
   */
  Dataset whenReady(String name, Dataset input) {
    if (uses.stream().allMatch(Use::isAllOrNothing)) {
      return input;
    }
    Rows rows = job.graph.rowsForStage(input, Rows.Form.ELEMENTS);
    Dataset held = job.graph.passThrough(name, "to wait for side inputs", rows, newStage());
    Dataset ready = job.components.derive(input, input.coderId());
    job.graph.addCompiled(
        Placement.compiled(name, "waits for side inputs"),
        forJava(rows).gate(),
        held,
        List.of(ready.id()));
    return ready;
  }
}
