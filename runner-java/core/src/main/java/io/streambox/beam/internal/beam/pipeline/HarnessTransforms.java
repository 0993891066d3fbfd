package io.streambox.beam.internal.beam.pipeline;

import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import io.streambox.beam.internal.bundle.SpanCodec;
import io.streambox.beam.internal.fnapi.StageDescription;
import io.streambox.beam.internal.logical.DoFnSpec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.SdkFunction;
import io.streambox.beam.internal.logical.SideInputRef;
import io.streambox.beam.internal.logical.UserState;
import io.streambox.beam.internal.logical.WindowSpec;
import io.streambox.beam.internal.state.StateDeclarations;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.sdk.util.construction.ParDoTranslation;
import org.apache.beam.sdk.util.construction.SdkComponents;
import org.apache.beam.sdk.values.TupleTag;
import org.apache.beam.sdk.values.WindowedValues;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/** Turns the functions of one pipeline's logical plan into transforms for SDK harnesses. */
public final class HarnessTransforms {
  private static final String STATEFUL_TRANSFORM_ID = "streambox/stateful";

  /** The steps into which Beam's model splits a CombineFn. */
  public enum CombinePhase {
    /** Folds a Beam bundle's inputs into an accumulator for each key. */
    PRECOMBINE(PTransformTranslation.COMBINE_PER_KEY_PRECOMBINE_TRANSFORM_URN),
    /** Makes an accumulator of each input. */
    CONVERT_TO_ACCUMULATORS(
        PTransformTranslation.COMBINE_PER_KEY_CONVERT_TO_ACCUMULATORS_TRANSFORM_URN),
    MERGE_ACCUMULATORS(PTransformTranslation.COMBINE_PER_KEY_MERGE_ACCUMULATORS_TRANSFORM_URN),
    EXTRACT_OUTPUTS(PTransformTranslation.COMBINE_PER_KEY_EXTRACT_OUTPUTS_TRANSFORM_URN);

    private final String urn;

    CombinePhase(String urn) {
      this.urn = urn;
    }
  }

  private final Components components;

  HarnessTransforms(Components components) {
    this.components = components;
  }

  /**
   * Returns a builder for one stage. {@code rootId} is the step id of the stage's input, which no
   * other stage has.
   */
  public HarnessStageBuilder newStage(int rootId, String name, Environment environment) {
    return new HarnessStageBuilder(components, rootId, name, environment);
  }

  /** Returns the transform that runs a function which has one input and no side inputs. */
  public HarnessTransform call(SdkFunction function) {
    return call(
        TransformPayload.unwrap(function.payload()), function.environment(), function.userClass());
  }

  public HarnessTransform combine(SdkFunction combineFn, CombinePhase phase) {
    RunnerApi.PTransform.Builder transform =
        TransformPayload.unwrap(combineFn.payload()).toBuilder();
    transform.getSpecBuilder().setUrn(phase.urn);
    return call(transform.build(), combineFn.environment(), combineFn.userClass());
  }

  /** Returns a transform that changes no element, so that its output can have another coder. */
  public HarnessTransform identity(Environment environment) {
    return call(
        TransformPayload.unary(PTransformTranslation.FLATTEN_TRANSFORM_URN, ByteString.EMPTY)
            .proto(),
        environment,
        /* userClass= */ "");
  }

  private static HarnessTransform call(
      RunnerApi.PTransform proto, Environment environment, String userClass) {
    String inputTag = Iterables.getOnlyElement(proto.getInputsMap().keySet());
    return new HarnessTransform(
        proto,
        inputTag,
        List.copyOf(proto.getOutputsMap().keySet()),
        List.of(),
        environment,
        userClass,
        /* keyed= */ null,
        /* splittable= */ null);
  }

  /** Returns the transform of a ParDo that is neither stateful nor splittable. */
  public HarnessTransform parDo(ParDoOperator parDo) {
    return parDoTransform(
        parDo,
        PTransformTranslation.PAR_DO_TRANSFORM_URN,
        payloadOf(parDo),
        outputTagsOf(parDo),
        /* keyed= */ null,
        /* splittable= */ null);
  }

  /** Returns the transform of such a ParDo, with a suffix on the tag of each side input. */
  public HarnessTransform parDo(ParDoOperator parDo, String tagSuffix) {
    HarnessTransform plain = parDo(parDo);
    RunnerApi.PTransform.Builder proto = plain.proto.toBuilder();
    RunnerApi.ParDoPayload.Builder payload = payloadOf(parDo);
    for (SideInputRef side : parDo.sideInputs()) {
      String tag = side.tag();
      proto.putInputs(tag + tagSuffix, proto.getInputsOrThrow(tag)).removeInputs(tag);
      payload
          .putSideInputs(tag + tagSuffix, payload.getSideInputsOrThrow(tag))
          .removeSideInputs(tag);
    }
    proto.getSpecBuilder().setPayload(payload.build().toByteString());
    return new HarnessTransform(
        proto.build(),
        plain.inputTag,
        plain.outputTags,
        plain.sideInputs,
        plain.environment(),
        plain.userClass,
        /* keyed= */ null,
        /* splittable= */ null);
  }

  /**
   * Returns the transform of a stateful ParDo, whose input's keys must be in the wire encoding.
   * That is because a harness encodes the key in state requests and timers with the input's key
   * coder, and the engine knows a key by its wire encoding.
   *
   * @param testStreamClock whether a TestStream moves the job's processing time
   */
  public HarnessTransform statefulParDo(
      ParDoOperator parDo, UserState state, boolean testStreamClock) {
    WindowSpec windowing = parDo.input().windowing();
    ElementType keys = parDo.input().type().key().wire();
    ElementType windows = windowing.windowType().wireWindow();
    RunnerApi.ParDoPayload.Builder payload = payloadOf(parDo);
    for (StateDeclarations.Family family : state.timerFamilies()) {
      payload.putTimerFamilySpecs(
          family.id(),
          payload.getTimerFamilySpecsOrThrow(family.id()).toBuilder()
              .setTimerFamilyCoderId(components.coders.timer(keys, windows))
              .build());
    }
    // The coder of each map's values, by state id. A map's types are its key's and then its
    // value's.
    Map<String, Coder<?>> mapValues = new HashMap<>();
    for (UserState.Variable variable : state.variables()) {
      if (variable.kind() == UserState.Kind.MAP || variable.kind() == UserState.Kind.MULTIMAP) {
        mapValues.put(variable.id(), variable.types().get(1).coder());
      }
    }
    StageDescription.Keyed keyed =
        new StageDescription.Keyed(
            STATEFUL_TRANSFORM_ID,
            state.declarations(),
            mapValues,
            keys.coder(),
            new SpanCodec(windowing.fn().windowCoder(), /* assigner= */ null),
            windows.windowCoder(),
            testStreamClock,
            /* takesColumns= */ isCompiled(parDo));
    return parDoTransform(
        parDo,
        PTransformTranslation.PAR_DO_TRANSFORM_URN,
        payload,
        outputTagsOf(parDo),
        keyed,
        /* splittable= */ null);
  }

  /** Returns the first part of a splittable ParDo, which gives each element its restriction. */
  public HarnessTransform pairWithRestriction(ParDoOperator parDo) {
    return parDoTransform(
        parDo,
        PTransformTranslation.SPLITTABLE_PAIR_WITH_RESTRICTION_URN,
        payloadOf(parDo),
        List.of("out"),
        /* keyed= */ null,
        /* splittable= */ null);
  }

  /** Returns the second part of a splittable ParDo, which splits and sizes the restrictions. */
  public HarnessTransform splitAndSize(ParDoOperator parDo) {
    return parDoTransform(
        parDo,
        PTransformTranslation.SPLITTABLE_SPLIT_AND_SIZE_RESTRICTIONS_URN,
        payloadOf(parDo),
        List.of("out"),
        /* keyed= */ null,
        /* splittable= */ null);
  }

  /**
   * Returns the last part of a splittable ParDo, which processes the restrictions.
   *
   * @param sized the type of its input, which is an element with its restriction and that
   *     restriction's size
   * @param bounded whether every restriction is a finite amount of work
   */
  public HarnessTransform processRestrictions(
      ParDoOperator parDo, ElementType sized, boolean bounded) {
    ElementType windows = parDo.input().windowing().windowType();
    ElementType wireWindows = windows.wireWindow();
    // The first coder is the one in which the harness hands residuals back. The second is the one
    // in which the engine takes them, and is null if the two are the same.
    StageDescription.Splittable splittable =
        new StageDescription.Splittable(
            bounded,
            WindowedValues.getFullCoder(sized.coder(), windows.windowCoder()),
            wireWindows.encodesLike(windows)
                ? null
                : WindowedValues.getFullCoder(sized.coder(), wireWindows.windowCoder()));
    return parDoTransform(
        parDo,
        PTransformTranslation.SPLITTABLE_PROCESS_SIZED_ELEMENTS_AND_RESTRICTIONS_URN,
        payloadOf(parDo),
        outputTagsOf(parDo),
        /* keyed= */ null,
        splittable);
  }

  private static List<String> outputTagsOf(ParDoOperator parDo) {
    return List.copyOf(parDo.taggedOutputs().keySet());
  }

  private static RunnerApi.ParDoPayload.Builder payloadOf(ParDoOperator parDo) {
    RunnerApi.ParDoPayload.Builder payload;
    try {
      payload =
          RunnerApi.ParDoPayload.newBuilder()
              .mergeFrom(TransformPayload.unwrap(parDo.fn().payload()).getSpec().getPayload());
    } catch (IOException e) {
      throw new UncheckedIOException("Could not translate " + parDo.name(), e);
    }
    DoFnSpec.JavaDoFn java = parDo.fn().java();
    // The payload has the DoFn as the SDK serialised it, which the planner may have replaced.
    if (java != null && java.replacesPayload()) {
      payload.setDoFn(
          ParDoTranslation.translateDoFn(
              java.doFn(),
              new TupleTag<>(java.mainOutputTag()),
              java.views(),
              java.schemas(),
              SdkComponents.create()));
    }
    // Python's harness would otherwise cache a global-window side input's first value for ever.
    PythonSideInputs.followUpdates(payload, parDo.sideInputs());
    return payload;
  }

  private static boolean isCompiled(ParDoOperator parDo) {
    return parDo.fn().environment().compilesStages()
        && PythonAnnotations.whyNotCompiled(TransformPayload.unwrap(parDo.fn().payload()))
            .isEmpty();
  }

  private static HarnessTransform parDoTransform(
      ParDoOperator parDo,
      String urn,
      RunnerApi.ParDoPayload.Builder payload,
      List<String> outputTags,
      StageDescription.@Nullable Keyed keyed,
      StageDescription.@Nullable Splittable splittable) {
    RunnerApi.PTransform original = TransformPayload.unwrap(parDo.fn().payload());
    RunnerApi.PTransform.Builder transform = original.toBuilder().clearSubtransforms();
    transform.getSpecBuilder().setUrn(urn).setPayload(payload.build().toByteString());
    List<Edge> sideInputs = new ArrayList<>();
    for (SideInputRef side : parDo.sideInputs()) {
      // A harness decodes a side input with its PCollection's coder, so that must be the coder of
      // the wire encoding.
      Edge onWire = side.data().derive(side.tag() + " for " + urn, side.data().type().wire());
      transform.putInputs(side.tag(), onWire.id());
      sideInputs.add(onWire);
    }
    String inputTag =
        Iterables.getOnlyElement(
            Sets.difference(original.getInputsMap().keySet(), payload.getSideInputsMap().keySet()));
    DoFnSpec.JavaDoFn java = parDo.fn().java();
    return new HarnessTransform(
        transform.build(),
        inputTag,
        outputTags,
        sideInputs,
        parDo.fn().environment(),
        java == null ? "" : java.doFn().getClass().getName(),
        keyed,
        splittable);
  }
}
