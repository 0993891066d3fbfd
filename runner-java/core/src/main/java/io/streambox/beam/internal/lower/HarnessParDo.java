package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.beam.pipeline.HarnessTransform;
import io.streambox.beam.internal.beam.pipeline.HarnessTransforms;
import io.streambox.beam.internal.logical.DoFnSpec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.MicrosecondFns;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.UserState;
import io.streambox.beam.internal.options.Recovery;
import io.streambox.beam.internal.proto.Stage;
import java.util.List;

/** Lowers a ParDo to transforms for an SDK harness. */
final class HarnessParDo extends ParDoLowering {
  private final HarnessTransforms harness;

  HarnessParDo(ParDoOperator parDo, Lowering lowering) {
    super(parDo, lowering);
    this.harness = lowering.harness;
  }

  @Override
  void addSteps() {
    UserState state = parDo.fn().state();
    if (state != null) {
      addStateful(state);
      return;
    }
    Edge input = parDo.input();
    if (lowering.readFusion.isFused(parDo)) {
      HarnessTransform transform = harness.parDo(parDo, lowering.readFusion.tagSuffixOf(parDo));
      add("its read waits for its side inputs", transform, input, parDo.outputs());
      return;
    }
    if (parDo.needs().contains(ParDoOperator.Need.STABLE_INPUT_AND_SIDE_INPUTS)) {
      input = afterCheckpoint(input);
    }
    if (!sideInputs.isEmpty()) {
      MicrosecondFns microseconds = parDo.fn().microseconds();
      input =
          microseconds == null
              ? startReadingStage(name, input)
              : startReadingStage(microseconds, input);
    }
    DoFnSpec.Restrictions restrictions = parDo.fn().restrictions();
    if (restrictions != null) {
      addSplittable(input, restrictions);
    } else {
      add(/* detail= */ "", harness.parDo(parDo), input, parDo.outputs());
    }
  }

  /**
   * Queues the elements for a new stage that can read the side inputs, and returns that stage's
   * input edge.
   */
  private Edge startReadingStage(String stageName, Edge input) {
    return graph.enqueue(
        stageName,
        "to where side inputs are read",
        sideInputs.newStage(),
        whenSideInputsAreReady(stageName, input));
  }

  /**
   * Starts a stage that can read the side inputs, and returns its elements. Each element's
   * timestamp passes through the queue beside it, in microseconds.
   */
  private Edge startReadingStage(MicrosecondFns microseconds, Edge input) {
    Edge pairs = graph.newEdge(input, MicrosecondFns.pairsOf(input));
    lowering.addToHarness(
        name,
        MicrosecondFns.ATTACH_DETAIL,
        harness.call(microseconds.attach()),
        input,
        List.of(pairs));
    Edge restored = graph.newEdge(input, input.type());
    // This step is the first of its stage, so it is the one that is given the side inputs.
    add(
        MicrosecondFns.RESTORE_DETAIL,
        harness.call(microseconds.restore()),
        startReadingStage(name + "/Microseconds", pairs),
        List.of(restored));
    Recovery recovery = lowering.settings.recovery();
    boolean mayRestoreSnapshot = recovery.folder() != null || recovery.savepoint() != null;
    if (!mayRestoreSnapshot) {
      return restored;
    }
    // A snapshot may hold queued elements without their microseconds, for example if no step read
    // timestamps when it was taken. Those elements are restored to a second queue, which has the
    // ParDo's own name. Nothing else feeds that queue, since its input is a Flatten of no edges.
    Edge fromSnapshot = startReadingStage(name, flatten(input, List.of()));
    return flatten(input, List.of(restored, fromSnapshot));
  }

  /** Adds a Flatten, and returns its output, which has the type and windows of {@code like}. */
  private Edge flatten(Edge like, List<Edge> inputs) {
    Edge output = graph.newEdge(like, like.type());
    graph.addFlatten(Placement.compiled(name, "takes restored elements"), inputs, output);
    return output;
  }

  /**
   * Holds the elements until both they and the side inputs that they read are in a checkpoint. A
   * cluster that drains may release them without one.
   */
  private Edge afterCheckpoint(Edge input) {
    Edge ready = sideInputs.isEmpty() ? input : startReadingStage(name + "/AwaitSideInputs", input);
    return graph.enqueue(
        name + "/AwaitCheckpoint",
        "to wait for a checkpoint",
        Stage.newBuilder().setNeedsStableInput(true).setDrainsUnstableInput(true),
        ready);
  }

  private void addStateful(UserState state) {
    // The engine knows a key by its wire encoding, so the DoFn's input must have that key coder. A
    // Flatten of one input changes the coder and nothing else.
    ElementType declared = parDo.input().type();
    Edge pairs =
        graph.newEdge(parDo.input(), ElementType.kv(declared.key().wire(), declared.value()));
    graph.addFlatten(
        Placement.compiled(name, "takes keys as the engine does"), parDo.inputs(), pairs);
    add(
        "stateful",
        harness.statefulParDo(parDo, state, lowering.hasTestStream),
        startStatefulStage(pairs, state),
        parDo.outputs());
  }

  private void addSplittable(Edge input, DoFnSpec.Restrictions restrictions) {
    Edge paired = newPairedEdge(input, restrictions);
    // The harness encodes residuals with this edge's coder, and the engine must be able to parse
    // those, so the coder is a wire coder.
    Edge sized = graph.newEdge(input, ElementType.kv(paired.type(), ElementType.DOUBLE).wire());
    add("makes restrictions", harness.pairWithRestriction(parDo), input, List.of(paired));
    add("splits restrictions", harness.splitAndSize(parDo), paired, List.of(sized));
    SideInputPlan ofStage = sideInputs;
    for (ParDoOperator fused : lowering.readFusion.fusedWith(parDo)) {
      ofStage = ofStage.plus(sideInputsOf(fused), lowering.readFusion.tagSuffixOf(fused));
    }
    HarnessTransform process =
        harness.processRestrictions(parDo, sized.type(), restrictions.bounded());
    graph.addPortable(
        lowering.inHarness(name, "splittable", process),
        new StepCode.Portable(process, ofStage),
        startSplittableStage(sized, ofStage).elements(),
        parDo.outputs());
  }

  /**
   * Adds a step that a harness runs, and that is given the ParDo's side inputs. {@code detail} is
   * what EXPLAIN says of it.
   */
  private void add(String detail, HarnessTransform transform, Edge input, List<Edge> outputs) {
    graph.addPortable(
        lowering.inHarness(name, detail, transform),
        new StepCode.Portable(transform, sideInputs),
        input,
        outputs);
  }
}
