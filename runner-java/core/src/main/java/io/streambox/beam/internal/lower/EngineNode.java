package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.StateFormat;
import io.streambox.beam.internal.logical.StateId;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Output;
import io.streambox.beam.internal.proto.Stage;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.python.combiners.PythonCombineFn;
import io.streambox.beam.internal.state.StateDeclarations;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A node of the engine's plan, while that plan is being built. */
final class EngineNode {
  /** The node's index in the plan, which is also the port through which other nodes write to it. */
  final int id;

  /** The step and the role that identify the node's state from one run to the next. */
  final StateId stateId;

  /**
   * The role under which a snapshot stores the node. It is the role of {@link #stateId}, with a
   * number after it unless this is the first node that has that identity.
   */
  final String storedRole;

  final Node.Builder spec;

  /** What EXPLAIN lists under the node. */
  final List<Placement> placements = new ArrayList<>();

  final NodeCodecs codecs = new NodeCodecs();

  /**
   * The order that the node's stage is made to keep if a stateful stage downstream needs its input
   * in order. It is null if the stage has no order to keep.
   */
  Stage.@Nullable Order orderOnDemand;

  /**
   * The edge that starts the node's stage, if the node's only purpose is to keep elements until
   * their side inputs are ready. Producers may then bypass the node.
   */
  @Nullable Edge waitingElements;

  /**
   * The function with which Java merges the node's groups of accumulators, as far as it can, before
   * a Python harness gets them.
   */
  @Nullable PythonCombineFn pythonFn;

  /** Whether the node holds a side input whose elements are bounded. */
  boolean isBoundedView;

  /** The numbering of the state variables and timers, if this is a stateful DoFn's node. */
  @Nullable StateDeclarations declarations;

  /**
   * The parts of the node's state format. They are worked out only for a job that takes or restores
   * a snapshot, since describing a coder calls the user's code.
   */
  private final List<Function<Encodings, StateFormat>> formats = new ArrayList<>();

  EngineNode(int id, StateId stateId, String storedRole, Node.Builder spec) {
    this.id = id;
    this.stateId = stateId;
    this.storedRole = storedRole;
    this.spec = spec.setName(stateId.step());
  }

  String name() {
    return stateId.step();
  }

  /** Adds properties to the format of the node's state. */
  void declareStateFormat(StateFormat format) {
    declareStateFormatLazily(encodings -> format);
  }

  void declareStateFormatLazily(Function<Encodings, StateFormat> format) {
    formats.add(format);
  }

  /**
   * Makes this node read the results of {@code producer}, and gives it that node's state format.
   */
  void readResultsOf(EngineNode producer) {
    spec.addInputs(Output.newBuilder().setNode(producer.id));
    declareStateFormatLazily(producer::format);
  }

  /** Returns the output of {@code writer} that leads to this node. Its port is this node's id. */
  Output portFrom(EngineNode writer) {
    return Output.newBuilder().setNode(writer.id).setPort(id).build();
  }

  private StateFormat format(Encodings encodings) {
    return formats.stream()
        .map(format -> format.apply(encodings))
        .reduce(StateFormat.EMPTY, StateFormat::with);
  }

  /** Returns the node's identity and state format, as a snapshot's manifest stores them. */
  Stored.Manifest.Part toManifestPart(Encodings encodings) {
    return Stored.Manifest.Part.newBuilder()
        .setStep(name())
        .setRole(storedRole)
        .putAllStateSchema(format(encodings).toStored())
        .build();
  }
}
