package io.streambox.beam.internal.lower;

import com.google.common.base.Suppliers;
import io.streambox.beam.internal.codec.Immutability;
import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.proto.Stage.Order;
import io.streambox.beam.internal.stage.CompiledStage;
import io.streambox.beam.internal.step.BundleDuration;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StageInput;
import io.streambox.beam.internal.step.StepContext;
import io.streambox.beam.internal.step.StepFactory;
import io.streambox.beam.internal.step.fanout.Copier;
import io.streambox.beam.internal.step.fanout.FanOut;
import io.streambox.beam.internal.step.rowio.RowSink;
import io.streambox.beam.internal.step.sideinput.FusedWrite;
import io.streambox.beam.internal.step.source.SourceInput;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.apache.beam.sdk.values.Row;
import org.jspecify.annotations.Nullable;

/**
 * Builds the compiled stages, and decides which steps get a copy of each element. Of the readers of
 * an edge that run the user's code, only one gets a mutable object itself. Even that reader gets a
 * copy if it buffers elements that their producer may reuse.
 *
 * <p>It also decides which writes to a node that waits for side inputs may bypass that node.
 */
final class StageCompiler {
  private final PhysicalGraph graph;
  private final Encodings encodings;
  private final JobSettings settings;
  private final BundleDuration bundleDuration;

  // Both maps are keyed by step id. A step that is in several stages is made only once, so that the
  // JIT compiles it only once too.
  private final Map<Integer, StepFactory> factories = new HashMap<>();
  private final Map<Integer, CompiledStage.Step> compiledSteps = new HashMap<>();

  /** For each step that writes to a waiting node, by its id, what has been decided. */
  private final Map<Integer, Fusion> fusions = new HashMap<>();

  /** Whether a stage with side inputs is fused with its producer, as EXPLAIN says it. */
  private enum Fusion {
    FUSED("fused once they are ready"),
    ON_FLINK("not fused, since Flink broadcasts them to an operator of their own"),
    FROM_HARNESS("not fused, since the elements come from a harness"),
    NEEDS_THREAD_FOR_EACH_ELEMENT("not fused, since each element needs a thread"),
    HAS_ROWS("not fused, since only its coder gives a Row the declared schema"),
    NEEDS_COPY("not fused, since the step would need a copy of each element");

    final String remark;

    Fusion(String remark) {
      this.remark = remark;
    }
  }

  StageCompiler(
      PhysicalGraph graph,
      Encodings encodings,
      JobSettings settings,
      BundleDuration bundleDuration) {
    this.graph = graph;
    this.encodings = encodings;
    this.settings = settings;
    this.bundleDuration = bundleDuration;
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

  /** Returns a step's line in EXPLAIN. The step's stage is in a harness, or has been compiled. */
  Placement placementOf(PhysicalGraph.Step step, boolean inHarness) {
    Placement placement = inHarness ? step.placement().inHarness() : step.placement();
    if (waitingElementsOf(step) == null) {
      return placement;
    }
    Fusion fusion =
        inHarness ? Fusion.FROM_HARNESS : Objects.requireNonNull(fusions.get(step.id()));
    return new Placement(
        placement.step(),
        placement.where(),
        placement.detail() + "; " + fusion.remark,
        /* isFallback= */ fusion != Fusion.FUSED);
  }

  private CompiledStage.Step compile(PhysicalGraph.Step step) {
    StepFactory factory = factoryOf(step);
    if (fusions.get(step.id()) == Fusion.FUSED) {
      EngineNode target = Objects.requireNonNull(step.target());
      factory = new FusedWrite(factory, target.id, target.spec.getStage().getOrder() != Order.ANY);
    }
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
        return graph.readersOf(output).stream()
            .anyMatch(
                reader -> factoryOf(reader).mayChangeInput() || waitingElementsOf(reader) != null);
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
            .thenComparing(reader -> waitingElementsOf(reader) != null));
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
      Edge waiting = waitingElementsOf(reader);
      if (waiting != null) {
        boolean mayHaveOriginal =
            isLastToSeeIt
                && !graph.mayHaveRetainedObjects(edge)
                && !(mayBeReused && mayBeKept(waiting));
        fusions.put(reader.id(), fusionOf(reader, !mayHaveOriginal && copier.get() != null));
      }
    }
    return new CompiledStage.Output(
        readers.stream().map(PhysicalGraph.Step::id).toList(), new FanOut(copiers));
  }

  /** Returns the input of the stage that the step writes to, if that waits for side inputs. */
  private static @Nullable Edge waitingElementsOf(PhysicalGraph.Step step) {
    EngineNode target = step.target();
    return target == null ? null : target.waitingElements;
  }

  private boolean mayBeKept(Edge elements) {
    return graph.readersOf(elements).stream().anyMatch(reader -> factoryOf(reader).mayKeepInput());
  }

  /**
   * Decides whether a write to a waiting node is fused. A copy costs as much as passing through the
   * node, and would be made in vain for the elements that have to wait.
   */
  private Fusion fusionOf(PhysicalGraph.Step write, boolean needsCopy) {
    if (settings.flink().isOnCluster()) {
      return Fusion.ON_FLINK;
    } else if (Objects.requireNonNull(write.target()).spec.getStage().getMaxTaskRows() > 0) {
      return Fusion.NEEDS_THREAD_FOR_EACH_ELEMENT;
    } else if (hasRows(Objects.requireNonNull(waitingElementsOf(write)).type().coder())) {
      return Fusion.HAS_ROWS;
    }
    return needsCopy ? Fusion.NEEDS_COPY : Fusion.FUSED;
  }

  /**
   * Whether the coder's values hold Rows. A Row may have another schema than its coder, and is then
   * not equal to its decoded self. Beam's broadcast join finds its keys only in the decoded form.
   */
  private static boolean hasRows(Coder<?> coder) {
    return coder instanceof SchemaCoder<?>
        ? coder.getEncodedTypeDescriptor().getRawType() == Row.class
        : coder.getCoderArguments().stream().anyMatch(StageCompiler::hasRows);
  }
}
