package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.bundle.SpanCodec;
import io.streambox.beam.internal.python.combiners.AccumulatorMerger;
import io.streambox.beam.internal.state.StateDeclarations;
import io.streambox.beam.internal.step.sideinput.SideInput;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.model.pipeline.v1.Endpoints;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.fn.data.RemoteGrpcPortRead;
import org.apache.beam.sdk.fn.data.RemoteGrpcPortWrite;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.util.construction.PTransformTranslation;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * A stage that runs in an SDK harness: what the harness is told, and what the runner needs in order
 * to serve the stage's requests.
 *
 * @param descriptor the stage without its ports, whose addresses depend on the harness
 * @param outputs the output ports, by the id of each port's transform
 * @param steps the user's steps, by the id of each step's transform
 * @param sideInputs the side inputs of all the stage's ParDos
 * @param keyed null unless the first ParDo is stateful
 * @param splittable null unless that ParDo processes a splittable DoFn's restrictions
 * @param merger null unless the input is groups of accumulators, which Java can merge
 */
public record StageDescription(
    String name,
    RunnerApi.Environment environment,
    BeamFnApi.ProcessBundleDescriptor descriptor,
    Port input,
    Map<String, Port> outputs,
    Map<String, Step> steps,
    List<SideInput> sideInputs,
    @Nullable Keyed keyed,
    @Nullable Splittable splittable,
    @Nullable AccumulatorMerger merger) {

  static final String INPUT_TRANSFORM = "streambox/input";

  /**
   * A place where elements enter or leave the stage.
   *
   * @param collection the id of the elements' PCollection in the descriptor
   * @param coderId the id of the coder of the windowed values
   * @param wireFormat the index of the same encoding among the wire formats of the engine's plan
   * @param enginePort the engine's port to which an output is emitted
   */
  public record Port(String collection, String coderId, int wireFormat, int enginePort) {}

  /**
   * One of the harness's transforms.
   *
   * @param id the step's index among all of the job's steps
   * @param userClass the class that shows in a stack trace through the step, or empty if unknown
   */
  public record Step(int id, String name, String userClass) {}

  /**
   * What the runner needs in order to serve a stateful ParDo's state and timers.
   *
   * @param declarations the ParDo's state variables and timer families, in the order that numbers
   *     them
   * @param mapValues the coder of each map's or multimap's values, by the id of the state
   * @param keys the wire coder of the keys
   * @param spans decodes the window and pane of a span of the engine's rows
   * @param wireWindows the wire coder of windows in timers. State requests use the WindowFn's own
   *     coder instead
   * @param testStreamClock whether a TestStream moves processing time, which the harness cannot see
   * @param takesColumns whether the harness is sent the records as {@link RecordColumns}
   */
  public record Keyed(
      String transformId,
      StateDeclarations declarations,
      Map<String, Coder<?>> mapValues,
      Coder<?> keys,
      SpanCodec spans,
      Coder<? extends BoundedWindow> wireWindows,
      boolean testStreamClock,
      boolean takesColumns) {}

  /**
   * What the runner needs in order to take back the unfinished work of a splittable ParDo.
   *
   * @param residuals the coder in which the harness hands work back
   * @param wire the coder in which the engine takes that work, or null if it is the same coder
   */
  public record Splittable(boolean bounded, Coder<?> residuals, @Nullable Coder<?> wire) {}

  public StageDescription withMerger(AccumulatorMerger other) {
    return new StageDescription(
        name, environment, descriptor, input, outputs, steps, sideInputs, keyed, splittable, other);
  }

  String id() {
    return descriptor.getId();
  }

  /** Returns this splittable stage with a first step that truncates its restrictions. */
  StageDescription truncating() {
    String truncated = "streambox/truncated";
    BeamFnApi.ProcessBundleDescriptor.Builder withTruncation =
        descriptor.toBuilder()
            .setId(id() + "/truncating")
            .putPcollections(truncated, copyOfInputCollection(truncated));
    descriptor
        .getTransformsMap()
        .forEach(
            (id, process) ->
                process
                    .getInputsMap()
                    .forEach(
                        (tag, collection) -> {
                          if (collection.equals(input.collection())) {
                            withTruncation.putTransforms(
                                id, process.toBuilder().putInputs(tag, truncated).build());
                            withTruncation.putTransforms(
                                id + "/truncate", truncationFor(process, truncated));
                          }
                        }));
    return new StageDescription(
        name,
        environment,
        withTruncation.build(),
        input,
        outputs,
        steps,
        sideInputs,
        keyed,
        splittable,
        merger);
  }

  private static RunnerApi.PTransform truncationFor(RunnerApi.PTransform process, String output) {
    return process.toBuilder()
        .setUniqueName(process.getUniqueName() + "/Truncate")
        .setSpec(
            process.getSpec().toBuilder()
                .setUrn(PTransformTranslation.SPLITTABLE_TRUNCATE_SIZED_RESTRICTION_URN))
        .clearOutputs()
        .putOutputs("out", output)
        .build();
  }

  /**
   * Returns the whole descriptor, with ports that connect to one harness's data and state services.
   */
  BeamFnApi.ProcessBundleDescriptor toDescriptor(Endpoints.ApiServiceDescriptor services) {
    Function<Port, BeamFnApi.RemoteGrpcPort> toGrpcPort =
        port ->
            BeamFnApi.RemoteGrpcPort.newBuilder()
                .setApiServiceDescriptor(services)
                .setCoderId(port.coderId())
                .build();
    BeamFnApi.ProcessBundleDescriptor.Builder whole =
        descriptor.toBuilder()
            .setStateApiServiceDescriptor(services)
            .setTimerApiServiceDescriptor(services);
    boolean forwardsSplits = splittable != null && HarnessEnvironments.isInThisProcess(environment);
    String received = forwardsSplits ? addSplitForwarder(whole) : input.collection();
    RunnerApi.PTransform.Builder read =
        RemoteGrpcPortRead.readFromPort(toGrpcPort.apply(input), received)
            .toPTransform()
            .toBuilder();
    if (keyed != null && keyed.takesColumns()) {
      read.putAnnotations(RecordColumns.ANNOTATION, ByteString.EMPTY);
    }
    whole.putTransforms(INPUT_TRANSFORM, read.build());
    outputs.forEach(
        (id, port) ->
            whole.putTransforms(
                id,
                RemoteGrpcPortWrite.writeToPort(port.collection(), toGrpcPort.apply(port))
                    .toPTransform()));
    return whole.build();
  }

  /**
   * Puts a {@link SplitRequestForwarder} before the stage's input, and returns the collection it
   * reads. Without it, Java's harness would not checkpoint a DoFn whose tracker reports no work
   * remaining, as a tracker of a growing range does whenever it has caught up.
   */
  private String addSplitForwarder(BeamFnApi.ProcessBundleDescriptor.Builder whole) {
    String received = "streambox/received";
    String forwarderId = "streambox/relay";
    whole.putPcollections(received, copyOfInputCollection(received));
    whole.putTransforms(
        forwarderId,
        RunnerApi.PTransform.newBuilder()
            .setUniqueName(forwarderId)
            .setSpec(RunnerApi.FunctionSpec.newBuilder().setUrn(SplitRequestForwarder.URN))
            .putInputs(SplitRequestForwarder.INPUT, received)
            .putOutputs(SplitRequestForwarder.OUTPUT, input.collection())
            .build());
    return received;
  }

  private RunnerApi.PCollection copyOfInputCollection(String id) {
    return descriptor.getPcollectionsOrThrow(input.collection()).toBuilder()
        .setUniqueName(id)
        .build();
  }

  /**
   * Returns the name of the step that failed. Python's harness says which that was. Java's does
   * not, so it is taken to be the step whose class is nearest the top of the root cause's stack
   * trace.
   */
  String blame(String report) {
    String trace = report.substring(Math.max(report.lastIndexOf("\nCaused by: "), 0));
    return steps.values().stream()
        .filter(step -> !step.userClass().isEmpty() && trace.contains(step.userClass() + "."))
        .min(Comparator.comparingInt(step -> trace.indexOf(step.userClass() + ".")))
        .map(Step::name)
        .or(() -> RemoteFailures.namedStep(report, steps.values().stream().map(Step::name)))
        .orElse(name);
  }

  /** Returns the names of the stage's steps, each after those that it reads. */
  List<String> stepNames() {
    return steps.values().stream()
        .sorted(Comparator.comparingInt(Step::id))
        .map(Step::name)
        .distinct()
        .toList();
  }
}
