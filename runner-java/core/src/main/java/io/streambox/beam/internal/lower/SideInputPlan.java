package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.codec.Immutability;
import io.streambox.beam.internal.logical.DoFnSpec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.SideInputRef;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.SideInput.EarliestNeed;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.step.rowio.RowSink;
import io.streambox.beam.internal.step.sideinput.MultimapLimits;
import io.streambox.beam.internal.step.sideinput.SideInput;
import io.streambox.beam.internal.step.sideinput.SideInputCaches;
import io.streambox.beam.internal.step.sideinput.SideInputs;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.beam.sdk.values.PCollectionView;
import org.jspecify.annotations.Nullable;

/** Describes the side inputs of one ParDo to each stage that reads them or waits for them. */
final class SideInputPlan {
  static final SideInputPlan NONE = new SideInputPlan(List.of(), Map.of(), new SideInputCaches());

  /**
   * One side input.
   *
   * @param view the node that holds the side input
   * @param retention for how many milliseconds after its end a window of the view may still be
   *     needed
   * @param earliestNeed tells the engine the earliest window of the view that a row can need, so
   *     that it can hold back rows which the stage would only hand back. It is null if that is not
   *     known.
   * @param limits how large a window of a map may be on the heap
   */
  private record Use(
      SideInputRef side,
      ViewNodes.ViewNode view,
      long retention,
      @Nullable EarliestNeed earliestNeed,
      MultimapLimits limits) {
    /**
     * Returns whether no element can be processed until the whole view, or its first pane, has
     * arrived. The engine then holds back all input, so that none is handed back.
     */
    boolean needsWholeView() {
      return side.data().windowing().isGlobal() || (side.data().bounded() && !view.triggered());
    }
  }

  private final List<Use> uses;
  private final Map<String, PCollectionView<?>> javaViews;
  private final SideInputCaches caches;

  private SideInputPlan(
      List<Use> uses, Map<String, PCollectionView<?>> javaViews, SideInputCaches caches) {
    this.caches = caches;
    this.uses = uses;
    this.javaViews = javaViews;
  }

  /** Plans the ParDo's side inputs, and adds the nodes that hold them. */
  static SideInputPlan of(
      ParDoOperator parDo, ViewNodes views, SideInputCaches caches, JobSettings settings) {
    Edge main = parDo.input();
    // A view's windows are never dropped if the main input is bounded or in the global window. Nor
    // are they dropped for a splittable DoFn in a harness, whose watermark may pass windows that
    // the DoFn still needs.
    boolean keepsAllWindows =
        main.bounded()
            || main.windowing().isGlobal()
            || (parDo.fn().restrictions() != null && parDo.fn().usesHarness());
    List<Use> uses = new ArrayList<>();
    for (SideInputRef side : parDo.sideInputs()) {
      ViewNodes.ViewNode view = views.nodeFor(side);
      boolean bounded = side.data().bounded();
      // A window of the view is needed until every main window that maps to it has expired.
      long retention =
          keepsAllWindows || bounded
              ? EventTime.FOREVER
              : Math.min(side.lookback() + main.panes().allowedLateness(), EventTime.FOREVER);
      uses.add(
          new Use(
              side,
              view,
              retention,
              bounded || view.triggered() ? null : earliestNeed(main, side),
              MultimapLimits.of(settings)));
    }
    DoFnSpec.JavaDoFn java = parDo.fn().java();
    return new SideInputPlan(uses, java == null ? Map.of() : java.views(), caches);
  }

  private static @Nullable EarliestNeed earliestNeed(Edge main, SideInputRef side) {
    WindowAssigner assigner = main.windowing().assigner();
    return assigner == null || assigner.sessions()
        ? null
        : EarliestNeed.newBuilder()
            .setReaderAssigner(Windowings.describe(assigner))
            .setLookback(side.lookback())
            .build();
  }

  /**
   * Returns these side inputs and those of a later ParDo in the same harness, whose tags are given
   * the suffix.
   */
  SideInputPlan plus(SideInputPlan later, String tagSuffix) {
    List<Use> all = new ArrayList<>(uses);
    for (Use use : later.uses) {
      SideInputRef side = use.side();
      SideInputRef tagged =
          new SideInputRef(
              side.tag() + tagSuffix, side.data(), side.access(), side.lookback(), side.view());
      all.add(new Use(tagged, use.view(), use.retention(), use.earliestNeed(), use.limits()));
    }
    return new SideInputPlan(all, javaViews, caches);
  }

  boolean isEmpty() {
    return uses.isEmpty();
  }

  /** Returns whether some elements may be ready to process while others still have to wait. */
  boolean becomeReadyByWindow() {
    return !uses.stream().allMatch(Use::needsWholeView);
  }

  /** Returns whether a DoFn could change the values of some side input in place. */
  boolean hasMutableValues() {
    return uses.stream().anyMatch(use -> !Immutability.of(use.side().data().type().coder()));
  }

  List<RowChannel> channels() {
    return uses.stream().map(use -> use.view().rows()).toList();
  }

  /** Returns a stage of the engine's plan that reads the side inputs. */
  Stage.Builder newStage() {
    Stage.Builder stage = Stage.newBuilder();
    for (Use use : uses) {
      var side =
          stage
              .addSideInputsBuilder()
              .setView(use.view().node().id)
              .setNeedsWholeView(use.needsWholeView())
              .setRetention(use.retention());
      if (use.earliestNeed() != null && !use.needsWholeView()) {
        side.setEarliestNeed(use.earliestNeed());
      }
    }
    return stage;
  }

  /**
   * Returns the side inputs for a compiled step.
   *
   * @param handBack the channel of the stage's input, through which the step hands back elements
   *     whose side inputs are not ready. It is null if the elements have waited for them already.
   */
  SideInputs forJava(@Nullable RowChannel handBack, Encodings encodings) {
    return isEmpty()
        ? SideInputs.NONE
        : new SideInputs(
            newReaders(UnaryOperator.identity(), encodings),
            javaViews,
            handBack == null ? null : new RowSink(encodings.formatOf(handBack)));
  }

  List<SideInput> forHarness(Encodings encodings) {
    return newReaders(ElementType::wire, encodings);
  }

  private List<SideInput> newReaders(
      UnaryOperator<ElementType> typeForReader, Encodings encodings) {
    List<SideInput> readers = new ArrayList<>();
    for (Use use : uses) {
      ViewNodes.ViewNode view = use.view();
      readers.add(
          new SideInput(
              /* index= */ readers.size(),
              use.side().tag(),
              use.side().view(),
              typeForReader.apply(use.side().data().type()).coder(),
              encodings.formatOf(view.rows()),
              new SideInput.Timing(view.allowedLateness(), use.retention(), view.triggered()),
              use.limits()));
    }
    readers.forEach(caches::add);
    return readers;
  }
}
