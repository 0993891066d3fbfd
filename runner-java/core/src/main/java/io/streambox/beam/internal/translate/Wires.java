package io.streambox.beam.internal.translate;

import com.google.common.base.Suppliers;
import io.streambox.beam.internal.codec.Immutability;
import io.streambox.beam.internal.options.JobSettings;
import io.streambox.beam.internal.stage.CompiledStage;
import io.streambox.beam.internal.step.Copier;
import io.streambox.beam.internal.step.FanOut;
import io.streambox.beam.internal.step.SourceInput;
import io.streambox.beam.internal.step.StepFactory;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import org.apache.beam.sdk.coders.Coder;
import org.jspecify.annotations.Nullable;

/**
 * Joins compiled steps to their readers, and decides which of those get a copy of each element. Of
 * the readers that run users' code, only one gets a mutable object itself, and not even that one if
 * it buffers elements that their producer may reuse.
 */
final class Wires {
  private final JobGraph graph;
  private final Components components;
  private final JobSettings settings;

  Wires(JobGraph graph, Components components, JobSettings settings) {
    this.graph = graph;
    this.components = components;
    this.settings = settings;
  }

  /** Rows are decoded afresh, but a source's reader may give the same object again and again. */
  CompiledStage.Wire from(JobGraph.Root root) {
    return wire(root.output().id(), false, root.input() instanceof SourceInput);
  }

  /** A wire for each of the step's outputs. */
  List<CompiledStage.Wire> from(JobGraph.Step step, StepFactory factory) {
    return step.outputs().stream()
        .map(output -> wire(output, isShared(output, step.outputs()), factory.mayReuseOutput()))
        .toList();
  }

  /** A DoFn may give one object to several outputs, by itself or as a part of another. */
  private boolean isShared(String output, List<String> outputs) {
    return outputs.stream()
        .anyMatch(
            other ->
                !other.equals(output)
                    && !graph.readersOf(other).isEmpty()
                    && !Immutability.of(coderOf(other)));
  }

  /** Readers that only encode go first, so that the last of the others can have the original. */
  private CompiledStage.Wire wire(String dataset, boolean isShared, boolean mayBeReused) {
    List<JobGraph.Step> readers = new ArrayList<>(graph.readersOf(dataset));
    readers.sort(Comparator.comparing(Wires::mayChangeInput));
    Supplier<@Nullable Copier> copier =
        Suppliers.memoize(() -> Copier.of(coderOf(dataset), settings));
    List<@Nullable Copier> copiers = new ArrayList<>();
    for (JobGraph.Step reader : readers) {
      boolean isLastToSeeIt = !isShared && copiers.size() == readers.size() - 1;
      boolean needsCopy =
          (mayChangeInput(reader) && !isLastToSeeIt) || (mayBeReused && mayKeepInput(reader));
      copiers.add(needsCopy ? copier.get() : null);
    }
    return new CompiledStage.Wire(
        readers.stream().map(JobGraph.Step::id).toList(), new FanOut(copiers));
  }

  private static boolean mayKeepInput(JobGraph.Step step) {
    return step.code() instanceof Code.Compiled compiled && compiled.factory().mayKeepInput();
  }

  private static boolean mayChangeInput(JobGraph.Step step) {
    return step.code() instanceof Code.Compiled compiled
        ? compiled.factory().mayChangeInput()
        : !(step.code() instanceof Code.Write);
  }

  private Coder<?> coderOf(String dataset) {
    return components.coders.get(components.dataset(dataset).coderId());
  }
}
