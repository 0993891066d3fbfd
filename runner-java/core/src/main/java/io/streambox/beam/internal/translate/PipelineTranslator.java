package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.options.JobSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.beam.model.pipeline.v1.RunnerApi;

/** Walks a pipeline and gives each transform to the translator for its URN. */
public final class PipelineTranslator {
  /** Read has no URN, so every composite that no other translator knows is offered to this. */
  private static final TransformTranslator READ = new ReadTranslator();

  /** These are offered every transform first, while rows can still be kept out of Java. */
  private static final TransformTranslator OUR_ROWS = new RowOperationTranslator();

  private static final TransformTranslator BEAM_ROWS = new SchemaTransformTranslator();

  static final List<TransformTranslator> REGISTRY =
      List.of(
          READ,
          new ImpulseTranslator(),
          new TestStreamTranslator(),
          new ParDoTranslator(),
          new FlattenTranslator(),
          new WindowIntoTranslator(),
          new GroupByKeyTranslator(),
          new CombineTranslator(),
          new SdkStepTranslator(),
          new ReshuffleTranslator(),
          new ShardedBatchesTranslator(),
          BEAM_ROWS,
          OUR_ROWS);

  private static final Map<String, TransformTranslator> BY_URN = new HashMap<>();

  static {
    REGISTRY.forEach(translator -> translator.urns().forEach(urn -> BY_URN.put(urn, translator)));
  }

  private final Translation job;
  private final Deque<RunnerApi.PTransform> pending = new ArrayDeque<>();
  private final Set<String> refusedOutputs = new HashSet<>();

  /** Not every SDK lists a transform after those that it reads. By the input that each lacks. */
  private final Map<String, List<RunnerApi.PTransform>> waiting = new LinkedHashMap<>();

  private PipelineTranslator(Translation job) {
    this.job = job;
  }

  /**
   * Code whose environment is {@code EMBEDDED} is this JVM's.
   *
   * @param defaultEnvironment the id of the environment for transforms that name none
   * @throws UnsupportedOperationException naming all that the pipeline needs and the runner lacks
   */
  public static JobPlan translate(
      RunnerApi.Pipeline pipeline, String defaultEnvironment, JobSettings settings) {
    Translation job = new Translation(pipeline.getComponents(), defaultEnvironment, settings);
    translateAll(pipeline.getRootTransformIdsList(), job);
    return job.finish();
  }

  static void translateAll(List<String> ids, Translation job) {
    PipelineTranslator walk = new PipelineTranslator(job);
    walk.visitNext(ids.stream().map(job.components::transform).toList());
    while (!walk.pending.isEmpty()) {
      walk.visit(walk.pending.pop());
    }
    walk.waiting.forEach(
        (input, readers) ->
            job.refuse(readers.get(0), "reading '" + input + "', which nothing before it makes"));
  }

  private void visitNext(List<RunnerApi.PTransform> transforms) {
    for (int i = transforms.size() - 1; i >= 0; i--) {
      pending.push(transforms.get(i));
    }
  }

  private void visit(RunnerApi.PTransform transform) {
    String urn = transform.getSpec().getUrn();
    boolean hasParts = transform.getSubtransformsCount() > 0;
    for (String input : transform.getInputsMap().values()) {
      if ((BY_URN.containsKey(urn) || !hasParts)
          && !job.produces(input)
          && !refusedOutputs.contains(input)) {
        waiting.computeIfAbsent(input, absent -> new ArrayList<>()).add(transform);
        return;
      }
    }
    if (!offer(transform)) {
      if (hasParts) {
        visitNext(
            transform.getSubtransformsList().stream().map(job.components::transform).toList());
        return;
      } else if (!returnsItsInputs(transform)) {
        job.refuse(transform, "the primitive transform '" + urn + "'");
      }
    }
    for (String output : transform.getOutputsMap().values()) {
      if (!job.produces(output)) {
        refusedOutputs.add(output);
      }
      visitNext(Objects.requireNonNullElse(waiting.remove(output), List.of()));
    }
  }

  private boolean offer(RunnerApi.PTransform transform) {
    try {
      if (OUR_ROWS.translate(transform, job) || BEAM_ROWS.translate(transform, job)) {
        return true;
      }
      TransformTranslator translator = BY_URN.get(transform.getSpec().getUrn());
      if (translator == null) {
        return READ.translate(transform, job);
      }
      transform.getInputsMap().values().forEach(job.rowPlans::handToJava);
      return translator.translate(transform, job);
    } catch (IOException e) {
      throw new UncheckedIOException("Could not translate " + transform.getUniqueName(), e);
    }
  }

  /** A composite that does nothing has no parts, but is no primitive either. */
  static boolean returnsItsInputs(RunnerApi.PTransform transform) {
    return transform.getInputsMap().values().containsAll(transform.getOutputsMap().values());
  }
}
