package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.bundle.WindowAssigner;
import io.streambox.beam.internal.proto.Node;
import io.streambox.beam.internal.proto.Output;
import io.streambox.beam.internal.proto.Plan;
import io.streambox.beam.internal.proto.Stored;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.SerializableCoder;
import org.apache.beam.sdk.coders.StructuredCoder;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.apache.beam.sdk.transforms.display.DisplayData;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.WindowFn;

/**
 * What gives each node's state its meaning, in words that a later run can compare. They are stored,
 * so they must not depend on a run, nor change between releases.
 */
final class Traits {
  private record Note(int node, String trait, Supplier<String> description) {}

  private final Coders coders;
  private final List<Note> notes = new ArrayList<>();

  Traits(Coders coders) {
    this.coders = coders;
  }

  /** Elements like these are written to the node. {@code form} says how. */
  void noteRows(int node, Dataset data, String form) {
    notes.add(new Note(node, "coder", () -> describe(coders.get(data.coderId())) + form));
    notes.add(new Note(node, "windowing", () -> describe(data.windowFn())));
  }

  void noteState(int node, RunnerApi.ParDoPayload parDo, boolean inHarness) {
    new TreeMap<>(parDo.getStateSpecsMap())
        .forEach(
            (id, spec) ->
                notes.add(
                    new Note(
                        node,
                        "state '" + id + "'",
                        () -> describe(spec) + (inHarness ? " in a harness" : ""))));
    parDo
        .getTimerFamilySpecsMap()
        .forEach(
            (id, spec) ->
                notes.add(new Note(node, "timer '" + id + "'", () -> spec.getTimeDomain().name())));
  }

  /** A part for each node, with its step, role and traits. */
  List<Stored.Manifest.Part> of(Plan plan) {
    List<Map<String, Set<String>>> traits = new ArrayList<>();
    plan.getNodesList().forEach(node -> traits.add(new TreeMap<>()));
    BiFunction<Integer, String, Set<String>> valuesOf =
        (node, trait) -> traits.get(node).computeIfAbsent(trait, absent -> new TreeSet<>());
    notes.forEach(note -> valuesOf.apply(note.node, note.trait).add(note.description.get()));

    Map<List<String>, Integer> namesakes = new HashMap<>();
    List<Stored.Manifest.Part> parts = new ArrayList<>();
    for (Node node : plan.getNodesList()) {
      int id = parts.size();
      NodeTraits.of(node).forEach((trait, value) -> valuesOf.apply(id, trait).add(value));
      for (Output input : node.getInputsList()) {
        // What such a node gives out is as it keeps it.
        if (NodeTraits.keepsRows(plan.getNodes(input.getNode()))) {
          traits
              .get(input.getNode())
              .forEach((trait, values) -> valuesOf.apply(id, trait).addAll(values));
        }
      }
      String role = NodeTraits.roleOf(node);
      int count = namesakes.merge(List.of(node.getName(), role), 1, Integer::sum);
      Stored.Manifest.Part.Builder part =
          Stored.Manifest.Part.newBuilder()
              .setStep(node.getName())
              .setRole(count == 1 ? role : role + " " + count);
      traits
          .get(id)
          .forEach((trait, values) -> part.putStateSchema(trait, String.join("; ", values)));
      parts.add(part.build());
    }
    return parts;
  }

  private String describe(RunnerApi.StateSpec spec) {
    List<String> coderIds =
        switch (spec.getSpecCase()) {
          case READ_MODIFY_WRITE_SPEC -> List.of(spec.getReadModifyWriteSpec().getCoderId());
          case BAG_SPEC -> List.of(spec.getBagSpec().getElementCoderId());
          case COMBINING_SPEC -> List.of(spec.getCombiningSpec().getAccumulatorCoderId());
          case MAP_SPEC ->
              List.of(spec.getMapSpec().getKeyCoderId(), spec.getMapSpec().getValueCoderId());
          case SET_SPEC -> List.of(spec.getSetSpec().getElementCoderId());
          case ORDERED_LIST_SPEC -> List.of(spec.getOrderedListSpec().getElementCoderId());
          case MULTIMAP_SPEC ->
              List.of(
                  spec.getMultimapSpec().getKeyCoderId(), spec.getMultimapSpec().getValueCoderId());
          case SPEC_NOT_SET -> List.of();
        };
    return spec.getSpecCase().name().replace("_SPEC", "").toLowerCase(Locale.ROOT)
        + list(coderIds.stream().map(id -> describe(coders.get(id))));
  }

  private static String describe(WindowFn<?, ?> windows) {
    WindowAssigner assigner = WindowAssigner.of(windows);
    return assigner == null
        ? nameOf(windows.getClass()) + settingsOf(windows)
        : "%s(%s ms, every %s, offset %s)"
            .formatted(
                nameOf(windows.getClass()), assigner.size(), assigner.period(), assigner.offset());
  }

  /** Its coder, and the settings that it displays, but for text, which may differ by the run. */
  private static String settingsOf(WindowFn<?, ?> windows) {
    if (windows instanceof GlobalWindows) {
      return "";
    }
    Stream<String> displayed =
        DisplayData.from(windows).items().stream()
            .filter(
                item ->
                    item.getType() != DisplayData.Type.STRING
                        && item.getType() != DisplayData.Type.JAVA_CLASS)
            .map(item -> item.getKey() + " " + item.getValue())
            .sorted();
    return list(Stream.concat(displayed, Stream.of(describe(windows.windowCoder()))));
  }

  private static String describe(Coder<?> coder) {
    if (coder instanceof SchemaCoder<?> rows) {
      return "Row" + describe(rows.getSchema());
    } else if (coder instanceof SerializableCoder<?> serializable) {
      return "SerializableCoder(" + serializable.getRecordType().getName() + ")";
    }
    List<? extends Coder<?>> parts =
        coder instanceof StructuredCoder<?> structured
            ? structured.getComponents()
            : coder.getCoderArguments();
    return nameOf(coder.getClass())
        + contentsOf(coder)
        + (parts == null || parts.isEmpty() ? "" : list(parts.stream().map(Traits::describe)));
  }

  /** Avro's and Protobuf's coders are in libraries of their own, and have no components. */
  private static String contentsOf(Coder<?> coder) {
    try {
      return switch (nameOf(coder.getClass())) {
        case "AvroCoder", "AvroGenericCoder" ->
            "(schema %08x)"
                .formatted(
                    coder.getClass().getMethod("getSchema").invoke(coder).toString().hashCode());
        case "ProtoCoder" -> "(" + coder.getEncodedTypeDescriptor().getRawType().getName() + ")";
        default -> "";
      };
    } catch (ReflectiveOperationException notBeams) {
      return "";
    }
  }

  private static String describe(Schema schema) {
    return list(
        schema.getFields().stream()
            .map(field -> field.getName() + " " + describe(field.getType())));
  }

  private static String describe(Schema.FieldType type) {
    Schema row = type.getRowSchema();
    Schema.LogicalType<?, ?> logical = type.getLogicalType();
    List<Schema.FieldType> parts =
        Stream.of(
                type.getCollectionElementType(),
                type.getMapKeyType(),
                type.getMapValueType(),
                logical == null ? null : logical.getBaseType())
            .filter(Objects::nonNull)
            .toList();
    return type.getTypeName()
        + (row == null ? "" : describe(row))
        + (parts.isEmpty() ? "" : list(parts.stream().map(Traits::describe)))
        + (type.getNullable() ? "?" : "");
  }

  /** Without its package, which a library may move; or an anonymous class's number. */
  private static String nameOf(Class<?> type) {
    return type.getName().replaceAll("^.*\\.|\\$\\d+", "");
  }

  private static String list(Stream<String> items) {
    return items.collect(Collectors.joining(", ", "(", ")"));
  }
}
