package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.logical.Edge;
import io.streambox.beam.internal.logical.Operator;
import io.streambox.beam.internal.logical.RowTransform;
import io.streambox.beam.internal.logical.StoredState;
import io.streambox.beam.internal.options.JobSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.jspecify.annotations.Nullable;

/** One walk over a pipeline, which gives each transform to the translator for its URN. */
final class Translation {
  // Beam gives the transforms of these three translators no URNs, so they are offered the
  // composites that no other translator knows. READ gets those that have no input.
  private static final TransformTranslator READ = new ReadTranslator();
  private static final TransformTranslator SCHEMA_TRANSFORMS = new SchemaTransformTranslator();
  private static final TransformTranslator JOINS = new JoinTranslator();

  /** Python's transforms on rows are known by an annotation. */
  private static final TransformTranslator PYTHON_ROWS = new PythonRowTranslator();

  /** Every translator, in the order of the manual's table of what the runner supports. */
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
          SCHEMA_TRANSFORMS,
          JOINS,
          new SqlTranslator(),
          PYTHON_ROWS,
          new RowTransformTranslator());

  private static final Map<String, TransformTranslator> BY_URN = new HashMap<>();

  static {
    REGISTRY.forEach(translator -> translator.urns().forEach(urn -> BY_URN.put(urn, translator)));
  }

  final Components components;

  /** Gives each file sink a temporary folder that the job can find and remove. */
  final SinkFolders sinkFolders;

  final boolean onCluster;

  /** What is known of the snapshot that the job will be restored from. */
  final StoredState stored;

  /** The output of each global combine, by the name of each transform that is a part of it. */
  final Map<String, Edge> globalCombineResults = new HashMap<>();

  private final Set<String> unsupported = new LinkedHashSet<>();

  Translation(Components components, JobSettings settings, StoredState stored) {
    this.stored = stored;
    this.components = components;
    this.sinkFolders = new SinkFolders(settings);
    this.onCluster = settings.flink().isOnCluster();
  }

  /**
   * Translates the whole pipeline. Not every SDK lists a transform after those that it reads, so a
   * transform waits until all of its inputs have been made.
   *
   * @throws UnsupportedOperationException naming every transform that was refused
   */
  List<Operator> translateRoots(List<String> ids) {
    List<Operator> operators = new ArrayList<>();
    Set<String> made = new HashSet<>();
    Map<String, List<RunnerApi.PTransform>> waitingByInput = new LinkedHashMap<>();
    Deque<RunnerApi.PTransform> pending = new ArrayDeque<>(components.transforms(ids));
    while (!pending.isEmpty()) {
      RunnerApi.PTransform transform = pending.pop();
      Optional<String> missing =
          transform.getInputsMap().values().stream()
              .filter(input -> !made.contains(input))
              .findFirst();
      if (missing.isPresent()
          && (isLeaf(transform) || BY_URN.containsKey(transform.getSpec().getUrn()))) {
        waitingByInput.computeIfAbsent(missing.get(), absent -> new ArrayList<>()).add(transform);
        continue;
      }
      // The parts of any other composite wait one by one, since some of them may be ready.
      List<Operator> translated = missing.isPresent() ? null : translateWhole(transform);
      if (translated == null) {
        pushAll(components.partsOf(transform), pending);
        continue;
      }
      operators.addAll(translated);
      for (String output : components.collectionsMadeBy(transform)) {
        made.add(output);
        pushAll(Objects.requireNonNullElse(waitingByInput.remove(output), List.of()), pending);
      }
    }
    waitingByInput.forEach(
        (input, readers) ->
            refuse(readers.get(0), "reading '" + input + "', which nothing before it makes"));
    if (!unsupported.isEmpty()) {
      throw new UnsupportedOperationException(
          "StreamBoxRunner cannot run this pipeline, because it does not support:\n  - "
              + String.join("\n  - ", unsupported));
    }
    return operators;
  }

  private static void pushAll(
      List<RunnerApi.PTransform> transforms, Deque<RunnerApi.PTransform> pending) {
    for (int i = transforms.size() - 1; i >= 0; i--) {
      pending.push(transforms.get(i));
    }
  }

  /** Translates some parts of a composite, which lists each part after those that it reads. */
  List<Operator> translateParts(List<RunnerApi.PTransform> parts) {
    List<Operator> operators = new ArrayList<>();
    for (RunnerApi.PTransform part : parts) {
      List<Operator> translated = translateWhole(part);
      operators.addAll(translated != null ? translated : expansionOf(part));
    }
    return operators;
  }

  /** Translates all the parts of a composite that Java's or Python's SDK has built. */
  List<Operator> expansionOf(RunnerApi.PTransform composite) {
    return translateParts(components.partsOf(composite));
  }

  /**
   * Returns the transform's operators, or null for a composite that no translator takes as a whole.
   */
  private @Nullable List<Operator> translateWhole(RunnerApi.PTransform transform) {
    String urn = transform.getSpec().getUrn();
    TransformTranslator translator =
        PythonRowTranslator.isDescribed(transform)
            ? PYTHON_ROWS
            : BY_URN.getOrDefault(urn, transform.getInputsCount() == 0 ? READ : SCHEMA_TRANSFORMS);
    List<Operator> operators;
    try {
      operators = translator.translate(transform, this);
      if (operators == null && !BY_URN.containsKey(urn)) {
        operators = JOINS.translate(transform, this);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Could not translate " + transform.getUniqueName(), e);
    }
    if (operators != null && components.hasPartReadOutside(transform)) {
      return keptExpanded(operators);
    } else if (operators != null || !isLeaf(transform)) {
      return operators;
    }
    // A composite that only returns its inputs has no parts, but is not a primitive either.
    if (!transform.getInputsMap().values().containsAll(transform.getOutputsMap().values())) {
      refuse(transform, "the primitive transform '" + urn + "'");
    }
    return List.of();
  }

  /**
   * Returns a translation of a composite that makes all of its inner PCollections, which its native
   * form does not. Null means that the composite's parts must be translated.
   */
  private static @Nullable List<Operator> keptExpanded(List<Operator> whole) {
    if (whole.size() != 1 || !(whole.get(0) instanceof RowTransform transform)) {
      return null;
    }
    String reason =
        Objects.requireNonNullElse(
            transform.whyNotNative(), "another transform reads one of its parts");
    return List.of(RowTransform.notNative(transform.name(), reason, transform.expansion()));
  }

  private static boolean isLeaf(RunnerApi.PTransform transform) {
    return transform.getSubtransformsCount() == 0;
  }

  /** Notes a feature that the runner lacks. The walk goes on, to find any others. */
  void refuse(RunnerApi.PTransform transform, String feature) {
    unsupported.add(transform.getUniqueName() + ": " + feature);
  }
}
