package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.beam.PrivateFields;
import io.streambox.beam.internal.proto.ExchangeOutput;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Stage;
import java.io.IOException;
import java.util.List;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.transforms.Reshuffle;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/**
 * Reshuffle and Redistribute. On one machine there is nowhere to move a key to, so they only end
 * the stage and let the engine share its output among the threads. On a cluster they are an
 * exchange.
 *
 * <p>Bounded input with keys of the user's choosing is left to Beam's expansion, which groups it.
 * Connectors rely on that to get all of a key's values in one bundle: WriteFiles numbers a window's
 * files by how many it sees together.
 */
final class ReshuffleTranslator implements TransformTranslator {
  @Override
  public List<String> urns() {
    return List.of(
        PTransformTranslation.RESHUFFLE_URN,
        PTransformTranslation.REDISTRIBUTE_BY_KEY_URN,
        PTransformTranslation.REDISTRIBUTE_ARBITRARILY_URN);
  }

  @Override
  public List<Capability> capabilities() {
    return List.of(
        Capability.inEngine(
            "`Reshuffle`, `Redistribute`",
            "Keeps each key's order on the way to a stateful DoFn. By key, bounded input is grouped, so that a key's values in a window come in one bundle"));
  }

  @Override
  public boolean translate(RunnerApi.PTransform transform, Translation job) throws IOException {
    if (!mustGroup(transform, job)) {
      addQueue(transform, job.components.onlyOutput(transform), job);
      return true;
    } else if (!job.settings.flink().isOnCluster()) {
      return false;
    }
    // A cluster's savepoints have an operator for every Reshuffle, and Flink refuses one whose
    // operator has gone. So the queue stays, in place of the first part, which changes no element.
    List<String> parts = transform.getSubtransformsList();
    addQueue(transform, job.components.onlyOutput(job.components.transform(parts.get(0))), job);
    PipelineTranslator.translateAll(parts.subList(1, parts.size()), job);
    return true;
  }

  private static boolean mustGroup(RunnerApi.PTransform transform, Translation job)
      throws IOException {
    Dataset input = job.components.onlyInput(transform);
    return input.bounded()
        && !isArbitrary(transform)
        && JavaCode.isIn(job.components.lastLeafOf(transform))
        && !hasRandomKeys(input, job);
  }

  private static boolean isArbitrary(RunnerApi.PTransform transform) {
    return transform.getSpec().getUrn().equals(PTransformTranslation.REDISTRIBUTE_ARBITRARILY_URN);
  }

  /** {@code Reshuffle.viaRandomKey} gives each element a key of its own, unless it has buckets. */
  @SuppressWarnings("deprecation")
  private static boolean hasRandomKeys(Dataset input, Translation job) throws IOException {
    return JavaCode.doFnIn(job.components.producerOf(input))
            instanceof Reshuffle.AssignShardFn<?> assign
        && PrivateFields.read(assign, "numBuckets") == null;
  }

  private static void addQueue(RunnerApi.PTransform transform, Dataset output, Translation job) {
    String name = transform.getUniqueName();
    Dataset input = job.components.onlyInput(transform);
    Microseconds microseconds = new Microseconds(transform, job);
    if (microseconds.areKept()) {
      Rows pairs = job.graph.rowsForStage(microseconds.attach(input), Rows.Form.ELEMENTS);
      Stage.Builder stage = Stage.newBuilder().setRedistribution(ExchangeOutput.Route.DEALT);
      Dataset shared = job.graph.passThrough(name, "to be shared among the threads", pairs, stage);
      microseconds.restore(shared, output, List.of());
      return;
    }
    boolean hasKeys = job.coders.isKv(input.coderId()) && !isArbitrary(transform);
    // Python's and Go's Reshuffle add random keys, whatever the elements are.
    boolean byKey = hasKeys && JavaCode.isIn(job.components.lastLeafOf(transform));
    int node =
        job.graph.addNode(
            Placement.inEngine(name, "shared among the threads"),
            Node.newBuilder()
                .setStage(
                    Stage.newBuilder()
                        .setRedistribution(
                            byKey ? ExchangeOutput.Route.BY_KEY : ExchangeOutput.Route.DEALT)));
    if (hasKeys) {
      job.graph.possibleOrders.put(node, Stage.Order.BY_KEY);
    }
    Rows rows = job.graph.rowsForStage(input, hasKeys ? Rows.Form.PAIRS : Rows.Form.ELEMENTS);
    job.graph.addWrite(Placement.compiled(name, "writes rows"), rows, node);
    job.addReader(name, node, rows, output);
  }
}
