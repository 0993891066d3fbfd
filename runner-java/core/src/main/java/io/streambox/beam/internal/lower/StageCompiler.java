package io.streambox.beam.internal.lower;

import com.google.common.base.Suppliers;
import io.streambox.beam.internal.codec.Immutability;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Environment;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.stage.CompiledStage;
import io.streambox.beam.internal.step.BundleDuration;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StageInput;
import io.streambox.beam.internal.step.StepContext;
import io.streambox.beam.internal.step.StepFactory;
import io.streambox.beam.internal.step.fanout.Copier;
import io.streambox.beam.internal.step.fanout.FanOut;
import io.streambox.beam.internal.step.rowio.RowSink;
import io.streambox.beam.internal.step.source.SourceInput;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Builds the compiled stages, and decides which steps get a copy of each element. Of the readers of
 * an edge that run the user's code, only one gets a mutable object itself. Even that reader gets a
 * copy if it buffers elements that their producer may reuse.
 */
final class StageCompiler {
  private final PhysicalGraph graph;
  private final Encodings encodings;
  private final JobSettings settings;
  private final BundleDuration bundleDuration;
  private final SideInputFusion fusion;

  // Both maps are keyed by step id. A step that is in several stages is made only once, so that the
  // JIT compiles it only once too.
  private final Map<Integer, StepFactory> factories = new HashMap<>();
  private final Map<Integer, CompiledStage.Step> compiledSteps = new HashMap<>();

  StageCompiler(
      PhysicalGraph graph,
      Encodings encodings,
      JobSettings settings,
      BundleDuration bundleDuration) {
    this.graph = graph;
    this.encodings = encodings;
    this.settings = settings;
    this.bundleDuration = bundleDuration;
    this.fusion = new SideInputFusion(graph, settings, this::factoryOf);
  }

  CompiledStage compile(PhysicalGraph.Root root) {
    StageInput input = root.input().apply(encodings);
    // Rows are decoded afresh, but a source's reader may give the same object again and again.
    CompiledStage.Output output =
        connect(
            root.output(), /* isShared= */ false, /* mayBeReused= */ input instanceof SourceInput);
    return new CompiledStage(
        new CompiledStage.Root(root.id(), root.node().name(), input, output),
        graph.stepsOf(root).stream()
            .map(step -> compiledSteps.computeIfAbsent(step.id(), id -> compile(step)))
            .toList(),
        bundleDuration);
  }

  /** Returns a step's line in EXPLAIN. If {@code harness} is null, its stage has been compiled. */
  Placement placementOf(PhysicalGraph.Step step, @Nullable Environment harness) {
    // A transform for a harness was given its place as it was lowered.
    boolean keepsItsPlace =
        harness == null
            || step.code() instanceof StepCode.Portable
            || (step.code() instanceof StepCode.Flatten && harness.compilesStages());
    Placement placement = keepsItsPlace ? step.placement() : step.placement().inHarness();
    return fusion.explain(step, placement, /* inHarness= */ harness != null);
  }

  private CompiledStage.Step compile(PhysicalGraph.Step step) {
    // This is the step's own factory, wrapped if the step is a fused write to a waiting node.
    StepFactory factory = fusion.factoryOf(step);
    boolean mayReuseOutput = factory.mayReuseOutput();
    return new CompiledStage.Step(
        step.id(),
        step.placement().step(),
        factory,
        step.outputs().stream()
            .map(output -> connect(output, mayShareObjects(output, step), mayReuseOutput))
            .toList());
  }

  private StepFactory factoryOf(PhysicalGraph.Step step) {
    return factories.computeIfAbsent(
        step.id(),
        id -> {
          if (step.code() instanceof StepCode.Compiled compiled) {
            return compiled.factory().apply(encodings);
          } else if (step.code() instanceof StepCode.Write write) {
            return new RowSink(encodings.formatOf(write.rows())).to(write.port());
          }
          return flatten(step.outputs().get(0));
        });
  }

  /** A Flatten costs nothing: its producers call its readers directly. */
  private StepFactory flatten(Edge output) {
    return new StepFactory() {
      @Override
      public Receiver create(StepContext context, List<Receiver> outputs) {
        return outputs.get(0);
      }

      @Override
      public boolean mayChangeInput() {
        // If a write to a stage with side inputs is fused, that stage gets the object itself.
        return graph.readersOf(output).stream()
            .anyMatch(
                reader ->
                    factoryOf(reader).mayChangeInput()
                        || SideInputFusion.writesToWaitingNode(reader));
      }
    };
  }

  /**
   * Returns whether the readers of another of the step's outputs may see this output's objects. A
   * DoFn may give one object to several of its outputs, by itself or as a part of another object.
   */
  private boolean mayShareObjects(Edge output, PhysicalGraph.Step step) {
    return step.outputs().stream()
        .anyMatch(
            other ->
                !other.id().equals(output.id())
                    && !graph.readersOf(other).isEmpty()
                    && !Immutability.of(other.type().coder()));
  }

  /**
   * Joins an edge to its readers. Readers that only encode an element go first, so that the last of
   * the other readers can have the original.
   *
   * @param isShared whether the readers of another edge may see the same objects
   * @param mayBeReused whether the producer may change an element after it has emitted it
   */
  private CompiledStage.Output connect(Edge edge, boolean isShared, boolean mayBeReused) {
    List<PhysicalGraph.Step> readers = new ArrayList<>(graph.readersOf(edge));
    readers.sort(
        Comparator.comparing((PhysicalGraph.Step reader) -> factoryOf(reader).mayChangeInput())
            .thenComparing(SideInputFusion::writesToWaitingNode));
    // There is no copier if the elements need no copy, or if the job's flags turn copies off.
    Supplier<@Nullable Copier> copier =
        Suppliers.memoize(() -> Copier.of(edge.type().coder(), settings));
    List<@Nullable Copier> copiers = new ArrayList<>();
    for (PhysicalGraph.Step reader : readers) {
      StepFactory factory = factoryOf(reader);
      boolean isLastToSeeIt = !isShared && copiers.size() == readers.size() - 1;
      boolean needsCopy =
          (factory.mayChangeInput() && !isLastToSeeIt) || (mayBeReused && factory.mayKeepInput());
      copiers.add(needsCopy ? copier.get() : null);
      if (needsCopy && copier.get() != null) {
        graph.nodesMaking(edge).forEach(node -> node.codecs.noteCopies(edge.type().coder()));
      }
      if (SideInputFusion.writesToWaitingNode(reader)) {
        fusion.decide(reader, edge, isLastToSeeIt, mayBeReused, () -> copier.get() != null);
      }
    }
    return new CompiledStage.Output(
        readers.stream().map(PhysicalGraph.Step::id).toList(), new FanOut(copiers));
  }
}
