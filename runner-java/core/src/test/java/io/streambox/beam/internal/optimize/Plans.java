package io.streambox.beam.internal.optimize;

import io.streambox.beam.internal.logical.Aggregate;
import io.streambox.beam.internal.logical.AggregateFunction;
import io.streambox.beam.internal.logical.DoFnSpec;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.logical.GroupBy;
import io.streambox.beam.internal.logical.LogicalPlan;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.PanePolicy;
import io.streambox.beam.internal.logical.ParDoOperator;
import io.streambox.beam.internal.logical.SdkFunction;
import io.streambox.beam.internal.logical.SdkPayload;
import io.streambox.beam.internal.logical.StateFormat;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.logical.Window;
import io.streambox.beam.internal.logical.WindowSpec;
import io.streambox.beam.internal.proto.Stored;
import io.streambox.beam.internal.proto.Trigger;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.joda.time.Duration;

/** Builds small logical plans by hand, so that each rule can be tested without Beam's proto. */
final class Plans {
  static final Environment JAVA =
      new Environment("java", /* usesHarness= */ false, /* isPython= */ false, Set.of());
  static final Environment PYTHON =
      new Environment("python", /* usesHarness= */ true, /* isPython= */ true, Set.of());
  static final Environment COMPILED_PYTHON =
      new Environment("python", /* usesHarness= */ true, /* isPython= */ true, Set.of("urn"));
  static final ElementType LONG_PAIRS = ElementType.kv(ElementType.VARINT, ElementType.VARINT);

  /** A type whose coder only another SDK can run. */
  static final ElementType PICKLED =
      new ElementType(
          ElementType.Kind.OTHER,
          List.of(),
          ByteArrayCoder.of(),
          /* foreign= */ true,
          new ElementType.Declaration("pickled", "pickle"));

  private static final SdkPayload PAYLOAD = new SdkPayload() {};

  private Plans() {}

  static LogicalPlan plan(Operator... operators) {
    return new LogicalPlan(
        List.of(operators),
        new LogicalPlan.Properties(JAVA, /* usesHarness= */ false, /* bounded= */ false, Map.of()));
  }

  static List<Operator> apply(Rule rule, Operator... operators) {
    return rule.apply(plan(operators)).operators();
  }

  /** Returns the simple name of each operator's class. */
  static List<String> kinds(List<Operator> operators) {
    return operators.stream().map(operator -> operator.getClass().getSimpleName()).toList();
  }

  static Edge bounded(String id, ElementType type) {
    return new Edge(id, id, type, WindowSpec.GLOBAL, /* bounded= */ true, JAVA);
  }

  static Edge stream(String id, ElementType type, WindowFn<?, ?> fn) {
    SdkFunction mergeFn = fn.isNonMerging() ? null : function(JAVA);
    WindowSpec windowing =
        new WindowSpec(
            "strategy", fn, ElementType.ofJava(fn.windowCoder()), mergeFn, PanePolicy.DEFAULT);
    return new Edge(id, id, type, windowing, /* bounded= */ false, JAVA);
  }

  /** Returns an unbounded edge in fixed windows with the default trigger. */
  static Edge stream(String id, ElementType type) {
    return stream(id, type, FixedWindows.of(Duration.standardMinutes(1)));
  }

  static Edge firingEvery(int elements, Edge edge) {
    Trigger.Builder count =
        Trigger.newBuilder().setKind(Trigger.Kind.ELEMENT_COUNT).setElementCount(elements);
    return edge.withPanes(
        edge.panes()
            .withTrigger(
                Trigger.newBuilder().setKind(Trigger.Kind.REPEAT).addParts(count).build()));
  }

  static SdkFunction function(Environment environment) {
    return new SdkFunction(environment, /* userClass= */ "", PAYLOAD);
  }

  /**
   * Returns a combine that is not lifted. {@code builtIn} is null for a CombineFn of the user's
   * own.
   */
  static Aggregate combine(Edge input, Environment environment, AggregateFunction builtIn) {
    Aggregate.Combiner combiner =
        new Aggregate.Combiner(
            function(environment),
            /* javaFn= */ null,
            /* accumulatorType= */ ElementType.VARINT,
            builtIn,
            /* pythonFn= */ null,
            /* splitBySdk= */ false);
    return Aggregate.of("Combine", combiner, input, input.derive("combined", input.type()));
  }

  static GroupBy group(Edge input) {
    return new GroupBy(
        "Group", input.panes(), input, input.derive("grouped", input.type().grouped()));
  }

  static ParDoOperator parDo(String name, Edge input, Edge output) {
    return new ParDoOperator(
        name,
        new DoFnSpec(
            JAVA,
            /* java= */ null,
            PAYLOAD,
            /* state= */ null,
            /* restrictions= */ null,
            /* microseconds= */ null),
        input,
        List.of(),
        Map.of("out", output),
        Set.of());
  }

  static ParDoOperator parDo(String name, Edge input) {
    return parDo(name, input, input.derive(name, input.type()));
  }

  static Window window(Environment environment, Edge input, Edge output) {
    return new Window(
        "Window",
        output.windowing().fn(),
        function(environment),
        environment.usesHarness(),
        input,
        output);
  }

  /** Returns a snapshot that has one grouping, whose state has this format. */
  static StoredState snapshot(String step, StateFormat format) {
    return StoredState.of(
        List.of(
            Stored.Manifest.Part.newBuilder()
                .setStep(step)
                .setRole("groups")
                .putAllStateSchema(format.toStored())
                .build()));
  }
}
