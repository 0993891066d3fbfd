package io.streambox.beam.internal.beam.pipeline;

import io.streambox.beam.internal.proto.Stored;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.io.FileBasedSink;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.util.construction.DisplayDataTranslation;
import org.apache.beam.sdk.util.construction.PTransformTranslation;

/**
 * Describes how a pipeline's sources and sinks are configured, so that a checkpoint of another job
 * can be recognised. The description is their display data, which connectors fill with their paths,
 * topics and queries. A Java source or file sink that has no display data, and every file source,
 * is also described by the {@link FieldValues} of its first DoFn or of its sink.
 *
 * <p>A job that has only been restarted or rebuilt must have the same description. So the names of
 * classes and functions, ids that are drawn at random, and credentials are left out.
 */
public final class Connectors {
  /** Matches a value that is a class, a function, an object's address or a UUID. */
  private static final Pattern IS_UNSTABLE_VALUE =
      Pattern.compile(
          "(?s)([a-z]\\w*\\.){2,}[A-Z][\\w$]*|.*(\\$\\$Lambda|<lambda|@\\p{XDigit}{5,8}\\b| at 0x"
              + "|\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}).*");

  /** Matches the name of a display item or a field that holds code or a credential. */
  private static final Pattern IS_CODE_OR_SECRET =
      Pattern.compile(
          "(?i)fn|class|source|sink|.*(Fn|_fn|coder|password|secret|token|credential|jaas).*");

  /**
   * Matches the key of a display item that says where data is. Such an item reveals a connector in
   * the middle of a pipeline, such as a sink whose results are read.
   */
  private static final Pattern IS_LOCATION =
      Pattern.compile(
          "(?i)path(String)?|outputDirectory|file_?pattern|filePrefix|jdbcUrl|table|topics?|statement|query");

  private static final Pattern CREDENTIALS_IN_URL =
      Pattern.compile(
          "(?i)(?<=//)[^/@:]*:[^/@]*@|(?<=[?&;])\\w*(password|pwd|secret|token)=[^&;]*");

  /** The names that Java and Python give to the step after a PeriodicImpulse's Create. */
  private static final List<String> PERIODIC_PARTS = List.of("/PeriodicSequence", "/GenSequence");

  private final RunnerApi.Components components;
  private final Set<String> consumedCollections = new HashSet<>();
  private final Set<String> impulseOutputs = new HashSet<>();
  private final Stored.Connectors.Builder described = Stored.Connectors.newBuilder();

  private Connectors(RunnerApi.Components components) {
    this.components = components;
    for (RunnerApi.PTransform transform : components.getTransformsMap().values()) {
      if (transform.getSubtransformsCount() == 0) {
        consumedCollections.addAll(transform.getInputsMap().values());
      }
      if (transform.getSpec().getUrn().equals(PTransformTranslation.IMPULSE_TRANSFORM_URN)) {
        impulseOutputs.addAll(transform.getOutputsMap().values());
      }
    }
  }

  public static Stored.Connectors of(RunnerApi.Pipeline pipeline) {
    Connectors connectors = new Connectors(pipeline.getComponents());
    try {
      for (String root : pipeline.getRootTransformIdsList()) {
        connectors.visit(root, /* isInDisplayedSource= */ false);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Could not describe the pipeline's sources and sinks", e);
    }
    return connectors.described.build();
  }

  /**
   * Describes a transform and its parts, and returns whether it is a sink or contains one.
   *
   * @param isInDisplayedSource whether the transform is a part of a source that has display data
   */
  private boolean visit(String id, boolean isInDisplayedSource) throws IOException {
    RunnerApi.PTransform transform = components.getTransformsOrThrow(id);
    if (isPeriodicImpulse(transform)) {
      return false;
    }
    Map<String, String> displayData = displayDataOf(transform);
    // A source reads nothing but Impulses. A sink is a WriteFiles, or a ParDo whose outputs are not
    // read.
    boolean isSource = impulseOutputs.containsAll(transform.getInputsMap().values());
    boolean isSink =
        transform.getSpec().getUrn().equals(PTransformTranslation.WRITE_FILES_TRANSFORM_URN)
            || (isParDo(transform)
                && transform.getOutputsMap().values().stream()
                    .noneMatch(consumedCollections::contains));
    boolean isDisplayedSource = isInDisplayedSource || (isSource && !displayData.isEmpty());
    for (String part : transform.getSubtransformsList()) {
      isSink |= visit(part, isDisplayedSource);
    }
    // A step's description has "shown" settings, which are text that a message may quote, and
    // "fields", which are only fingerprints.
    Stored.Connectors.Step.Builder step = Stored.Connectors.Step.newBuilder();
    if (isSource
        || isSink
        || displayData.keySet().stream().anyMatch(IS_LOCATION.asMatchPredicate())) {
      step.putAllShown(displayData);
    }
    FileBasedSink<?, ?, ?> sink = displayData.isEmpty() ? JavaCode.sinkIn(transform) : null;
    if (sink != null && sink.getTempDirectoryProvider().isAccessible()) {
      step.putShown("its directory", sink.getTempDirectoryProvider().get().toString());
    }
    // A file source's display data has its path, but not all the settings with which it reads the
    // files.
    Object toFingerprint =
        isSource && (!isDisplayedSource || displayData.containsKey("filePattern"))
            ? JavaCode.doFnIn(transform)
            : sink;
    if (toFingerprint != null) {
      step.putAllFields(FieldValues.of(toFingerprint, Connectors::isStable));
    }
    if (step.getShownCount() + step.getFieldsCount() > 0) {
      described.putSteps(transform.getUniqueName(), step.build());
    }
    return isSink;
  }

  /**
   * A PeriodicImpulse is left out, because it starts from the time at which the pipeline was built.
   * Beam gives it no URN, so it is recognised by the names of its parts.
   */
  private boolean isPeriodicImpulse(RunnerApi.PTransform transform) {
    return transform.getInputsCount() == 0
        && transform.getSubtransformsList().stream()
            .map(part -> components.getTransformsOrThrow(part).getUniqueName())
            .anyMatch(name -> PERIODIC_PARTS.stream().anyMatch(name::endsWith));
  }

  private static boolean isParDo(RunnerApi.PTransform transform) {
    return transform.getSpec().getUrn().equals(PTransformTranslation.PAR_DO_TRANSFORM_URN);
  }

  private static boolean isStable(String name, String value) {
    return !IS_CODE_OR_SECRET.matcher(name).matches()
        && (IS_LOCATION.matcher(name).matches() || !IS_UNSTABLE_VALUE.matcher(value).matches());
  }

  /**
   * Returns the transform's stable display items, by key. Items that share a key are sorted and
   * joined, since nested components give them in no order.
   */
  private static Map<String, String> displayDataOf(RunnerApi.PTransform transform)
      throws IOException {
    Map<String, Set<String>> values = new TreeMap<>();
    for (RunnerApi.DisplayData data : transform.getDisplayDataList()) {
      if (data.getUrn().equals(DisplayDataTranslation.LABELLED)) {
        RunnerApi.LabelledPayload item = RunnerApi.LabelledPayload.parseFrom(data.getPayload());
        String key = item.getKey().isEmpty() ? item.getLabel() : item.getKey();
        String value = valueOf(item);
        // Create is left out, since its display data says only how many values it has.
        if (isStable(key, value) && !item.getNamespace().startsWith(Create.class.getName())) {
          values.computeIfAbsent(key, absent -> new TreeSet<>()).add(value);
        }
      }
    }
    return values.entrySet().stream()
        .collect(Collectors.toMap(Map.Entry::getKey, item -> String.join(", ", item.getValue())));
  }

  private static String valueOf(RunnerApi.LabelledPayload item) {
    return switch (item.getValueCase()) {
      case BOOL_VALUE -> String.valueOf(item.getBoolValue());
      case DOUBLE_VALUE -> String.valueOf(item.getDoubleValue());
      case INT_VALUE -> String.valueOf(item.getIntValue());
      default -> CREDENTIALS_IN_URL.matcher(item.getStringValue()).replaceAll("");
    };
  }

  /** Returns a sentence for each changed setting, which names the outermost step that has it. */
  public static List<String> changes(Stored.Connectors stored, Stored.Connectors now) {
    Map<String, String> stepsByChange = new LinkedHashMap<>();
    Stored.Connectors.Step none = Stored.Connectors.Step.getDefaultInstance();
    for (String name : union(stored.getStepsMap(), now.getStepsMap())) {
      changes(stored.getStepsOrDefault(name, none), now.getStepsOrDefault(name, none))
          .forEach(change -> stepsByChange.putIfAbsent(change, name));
    }
    return stepsByChange.entrySet().stream()
        .map(change -> "'" + change.getValue() + "': " + change.getKey())
        .toList();
  }

  private static List<String> changes(Stored.Connectors.Step was, Stored.Connectors.Step is) {
    List<String> changes = new ArrayList<>();
    for (String key : union(was.getShownMap(), is.getShownMap())) {
      String before = was.getShownOrDefault(key, "none");
      String after = is.getShownOrDefault(key, "none");
      if (!before.equals(after)) {
        changes.add("%s was %s, and is now %s".formatted(key, before, after));
      }
    }
    if (!changes.isEmpty()) {
      return changes;
    }
    // Only the fields that both descriptions have are compared, because a newer release of a
    // connector may have other fields, but be configured as before. The changed field with the
    // shortest path is the one that is reported.
    was.getFieldsMap().keySet().stream()
        .filter(
            field ->
                is.containsFields(field)
                    && is.getFieldsOrThrow(field) != was.getFieldsOrThrow(field))
        .min(Comparator.comparing(String::length).thenComparing(Comparator.naturalOrder()))
        .ifPresent(field -> changes.add(describeChangeOf(field)));
    return changes;
  }

  /** The compiler names the values that a lambda captures arg$1, arg$2 and so on. */
  private static String describeChangeOf(String path) {
    int captured = path.indexOf(".arg$");
    return captured < 0
        ? "its field %s has changed".formatted(path)
        : "a setting of the function in its field %s has changed"
            .formatted(path.substring(0, captured).replaceFirst("\\.closure$", ""));
  }

  private static Set<String> union(Map<String, ?> one, Map<String, ?> other) {
    Set<String> keys = new TreeSet<>(one.keySet());
    keys.addAll(other.keySet());
    return keys;
  }
}
