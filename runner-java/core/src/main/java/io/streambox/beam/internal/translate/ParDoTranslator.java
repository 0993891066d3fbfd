package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.proto.View;
import io.streambox.beam.internal.proto.Windowing;
import io.streambox.beam.internal.step.LibraryFunction;
import io.streambox.beam.internal.step.ParDoStep;
import io.streambox.beam.internal.step.RowFormat;
import io.streambox.beam.internal.step.RowInput;
import io.streambox.beam.internal.step.RowSink;
import io.streambox.beam.internal.step.SideInput;
import io.streambox.beam.internal.step.SideInputs;
import io.streambox.beam.internal.step.StepFactory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.util.construction.PCollectionViewTranslation;
import org.apache.beam.sdk.util.construction.ParDoTranslation;
import org.joda.time.Duration;

/** ParDo. One with side inputs starts a stage, so that the engine can hold its input back. */
final class ParDoTranslator implements TransformTranslator {
  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    RunnerApi.ParDoPayload payload =
        RunnerApi.ParDoPayload.parseFrom(transform.getSpec().getPayload());
    refuseUnsupported(transform, payload, job);
    String name = transform.getUniqueName();
    if (!payload.getDoFn().getUrn().equals(ParDoTranslation.CUSTOM_JAVA_DO_FN_URN)) {
      job.refuse(transform, "DoFns of other SDKs");
      return true;
    }
    DoFn<?, ?> doFn = ParDoTranslation.getDoFn(payload);
    Dataset input =
        job.components.dataset(
            transform.getInputsOrThrow(ParDoTranslation.getMainInputName(transform)));
    List<String> tags = new ArrayList<>(transform.getOutputsMap().keySet());
    Collections.swap(tags, 0, tags.indexOf(ParDoTranslation.getMainOutputTag(payload).getId()));
    List<String> outputIds = tags.stream().map(transform::getOutputsOrThrow).toList();

    StepFactory direct = payload.getSideInputsCount() == 0 ? LibraryFunction.stepFor(doFn) : null;
    if (direct != null) {
      job.graph.addStep(
          Placement.compiled(name, "function called directly"),
          List.of(input.id()),
          outputIds,
          direct);
      return true;
    }

    List<ParDoStep.Output> outputs = new ArrayList<>();
    for (int i = 0; i < tags.size(); i++) {
      outputs.add(
          new ParDoStep.Output(tags.get(i), job.components.dataset(outputIds.get(i)).coder()));
    }
    String source = input.id();
    SideInputs sideInputs = SideInputs.NONE;
    if (payload.getSideInputsCount() > 0) {
      source = input.id() + "/held for " + name;
      sideInputs = startStage(transform, payload, input, source, job);
    }
    job.graph.addStep(
        Placement.compiled(name, ""),
        List.of(source),
        outputIds,
        new ParDoStep(doFn, ParDoTranslation.getSchemaInformation(payload), outputs, sideInputs));
    return true;
  }

  private static void refuseUnsupported(
      RunnerApi.PTransform transform, RunnerApi.ParDoPayload payload, Translation job) {
    Map<String, Boolean> features = new LinkedHashMap<>();
    features.put("splittable DoFns", !payload.getRestrictionCoderId().isEmpty());
    features.put("state", payload.getStateSpecsCount() > 0);
    features.put("timers", payload.getTimerFamilySpecsCount() > 0);
    features.put("bundle finalization", payload.getRequestsFinalization());
    features.put("@RequiresStableInput", payload.getRequiresStableInput());
    features.put("@RequiresTimeSortedInput", payload.getRequiresTimeSortedInput());
    features.forEach(
        (feature, used) -> {
          if (used) {
            job.refuse(transform, feature);
          }
        });
  }

  /** Sends {@code input} through the engine, to come out as {@code held} once it can be used. */
  private static SideInputs startStage(
      RunnerApi.PTransform transform,
      RunnerApi.ParDoPayload payload,
      Dataset input,
      String held,
      Translation job)
      throws IOException {
    Stage.Builder stage = Stage.newBuilder();
    List<SideInput> sideInputs = new ArrayList<>();
    for (Map.Entry<String, RunnerApi.SideInput> entry : payload.getSideInputsMap().entrySet()) {
      Dataset side = job.components.dataset(transform.getInputsOrThrow(entry.getKey()));
      Windowing windowing = Windowings.forSideInput(side, transform, job);
      long retention = side.bounded() ? EventTime.FOREVER : retention(input, entry.getValue());
      stage.addSideInputs(
          io.streambox.beam.internal.proto.SideInput.newBuilder()
              .setView(job.views.computeIfAbsent(side.id(), id -> addView(side, windowing, job)))
              .setNeedsWholeView(side.bounded() || side.windowFn() instanceof GlobalWindows)
              .setRetention(retention));
      sideInputs.add(
          new SideInput(
              sideInputs.size(),
              entry.getKey(),
              entry.getValue(),
              side.coder(),
              side.namedSpans(),
              new SideInput.Timing(windowing.getClosingDelay(), retention)));
    }
    String name = transform.getUniqueName();
    int node = job.graph.addNode(name, Node.newBuilder().setStage(stage));
    RowFormat rows = input.elementRows();
    RowSink sink = new RowSink(rows);
    job.graph.addSink(
        Placement.compiled(name, "writes rows, to wait for side inputs"),
        input.id(),
        node,
        sink.to(node));
    job.graph.addRoot(node, RowInput.of(rows), held);
    return new SideInputs(sideInputs, ParDoTranslation.getSideInputMapping(payload), sink);
  }

  /** A window of the view is needed until every main window that maps to it has expired. */
  private static long retention(Dataset main, RunnerApi.SideInput sideInput) throws IOException {
    if (main.bounded() || main.windowFn() instanceof GlobalWindows) {
      return EventTime.FOREVER;
    }
    Duration lookback =
        PCollectionViewTranslation.windowMappingFnFromProto(sideInput.getWindowMappingFn())
            .maximumLookback();
    return Math.min(EventTime.lengthOf(lookback) + Windowings.lateness(main), EventTime.FOREVER);
  }

  private static int addView(Dataset side, Windowing windowing, Translation job) {
    int node =
        job.graph.addNode(
            Placement.inEngine(side.name(), "kept as a side input"),
            Node.newBuilder().setView(View.newBuilder().setWindowing(windowing)));
    RowFormat rows = new RowFormat(null, Codecs.forValue(side.coder()), side.namedSpans());
    job.graph.addSink(
        Placement.compiled(side.name(), "writes rows"),
        side.id(),
        node,
        new RowSink(rows).to(node));
    return node;
  }
}
