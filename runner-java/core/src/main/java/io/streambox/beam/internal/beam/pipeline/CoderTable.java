package io.streambox.beam.internal.beam.pipeline;

import com.google.common.collect.ImmutableBiMap;
import com.google.common.hash.Hashing;
import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.logical.ElementType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.model.pipeline.v1.SchemaApi;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.IterableCoder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.LengthPrefixCoder;
import org.apache.beam.sdk.coders.NullableCoder;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.schemas.SchemaTranslation;
import org.apache.beam.sdk.util.construction.RehydratedComponents;
import org.apache.beam.sdk.util.construction.UnknownCoderWrapper;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/**
 * Converts between a pipeline's coder ids and {@link ElementType}s. It gives new ids to the types
 * that planning has made, so that a harness can be told of them.
 */
final class CoderTable {
  private static final String STATE_BACKED_ITERABLE = "beam:coder:state_backed_iterable:v1";
  private static final String WINDOWED_VALUE = "beam:coder:windowed_value:v1";
  private static final String ROW = "beam:coder:row:v1";
  private static final String TIMER = "beam:coder:timer:v1";

  private static final ImmutableBiMap<ElementType.Kind, String> URNS =
      ImmutableBiMap.<ElementType.Kind, String>builder()
          .put(ElementType.Kind.BYTES, "beam:coder:bytes:v1")
          .put(ElementType.Kind.STRING, "beam:coder:string_utf8:v1")
          .put(ElementType.Kind.BOOLEAN, "beam:coder:bool:v1")
          .put(ElementType.Kind.VARINT, "beam:coder:varint:v1")
          .put(ElementType.Kind.DOUBLE, "beam:coder:double:v1")
          .put(ElementType.Kind.KV, "beam:coder:kv:v1")
          .put(ElementType.Kind.ITERABLE, "beam:coder:iterable:v1")
          .put(ElementType.Kind.NULLABLE, "beam:coder:nullable:v1")
          .put(ElementType.Kind.LENGTH_PREFIX, "beam:coder:length_prefix:v1")
          .put(ElementType.Kind.GLOBAL_WINDOW, "beam:coder:global_window:v1")
          .put(ElementType.Kind.INTERVAL_WINDOW, "beam:coder:interval_window:v1")
          .put(ElementType.Kind.CUSTOM_WINDOW, "beam:coder:custom_window:v1")
          .build();

  private final Map<String, RunnerApi.Coder> protos;
  private final RehydratedComponents javaCoders;
  private final boolean runsJava;
  private final Map<String, ElementType> types = new HashMap<>();
  private final Map<RunnerApi.Coder, String> addedIds = new HashMap<>();

  /**
   * Creates the table. {@code runsJava} says whether the pipeline has any Java code. If it has
   * none, strings and non-standard coders are treated as foreign, so that their values are not
   * decoded.
   */
  CoderTable(RunnerApi.Components components, boolean runsJava) {
    this.protos = new HashMap<>(components.getCodersMap());
    this.javaCoders = RehydratedComponents.forComponents(components);
    this.runsJava = runsJava;
  }

  /** Returns the pipeline's coders and those that have been added so far, by id. */
  Map<String, RunnerApi.Coder> protos() {
    return protos;
  }

  /** Returns the type that one of the pipeline's coders defines. */
  ElementType typeOf(String id) {
    ElementType type = types.get(id);
    if (type == null) {
      type = read(id);
      types.put(id, type);
    }
    return type;
  }

  private ElementType read(String id) {
    RunnerApi.Coder proto =
        Objects.requireNonNull(protos.get(id), () -> "The pipeline has no coder " + id);
    RunnerApi.FunctionSpec spec = proto.getSpec();
    ElementType.Kind kind = URNS.inverse().getOrDefault(spec.getUrn(), ElementType.Kind.OTHER);
    List<ElementType> components =
        proto.getComponentCoderIdsList().stream().map(this::typeOf).toList();
    boolean foreign =
        components.stream().anyMatch(ElementType::foreign)
            || switch (kind) {
              // A job without Java code does not decode even strings, since Go's need not be UTF-8.
              case STRING, LENGTH_PREFIX, CUSTOM_WINDOW, OTHER ->
                  !runsJava
                      || hasForeignField(spec)
                      || javaCoder(id) instanceof UnknownCoderWrapper;
              default -> false;
            };
    String fingerprint =
        spec.getUrn() + " " + Hashing.sha256().hashBytes(spec.getPayload().asReadOnlyByteBuffer());
    return new ElementType(
        kind,
        components,
        foreign ? asBytes(kind, components) : javaCoder(id),
        foreign,
        new ElementType.Declaration(id, fingerprint));
  }

  /** Returns whether the coder is of rows with a field that Java lacks, such as Python's Any. */
  private static boolean hasForeignField(RunnerApi.FunctionSpec spec) {
    if (!spec.getUrn().equals(ROW)) {
      return false;
    }
    try {
      SchemaTranslation.schemaFromProto(SchemaApi.Schema.parseFrom(spec.getPayload()));
      return false;
    } catch (IllegalArgumentException e) {
      return true;
    } catch (IOException e) {
      throw new UncheckedIOException("The schema of a coder is malformed", e);
    }
  }

  /** Returns the Java coder of a foreign type, which reads each foreign part as a byte array. */
  private static Coder<?> asBytes(ElementType.Kind kind, List<ElementType> components) {
    return switch (kind) {
      case KV -> KvCoder.of(components.get(0).coder(), components.get(1).coder());
      case ITERABLE -> IterableCoder.of(components.get(0).coder());
      case NULLABLE -> NullableCoder.of(components.get(0).coder());
      case LENGTH_PREFIX -> LengthPrefixCoder.of(ByteArrayCoder.of());
      default -> ByteArrayCoder.of();
    };
  }

  private Coder<?> javaCoder(String id) {
    try {
      return javaCoders.getCoder(id);
    } catch (IOException e) {
      throw new UncheckedIOException("Could not make the coder " + id, e);
    }
  }

  /** Returns the id of the type's coder, and adds that coder if the pipeline does not have it. */
  String idOf(ElementType type) {
    ElementType.Declaration declaration = type.declaration();
    if (declaration != null) {
      return declaration.id();
    }
    String urn = URNS.get(type.kind());
    return urn != null
        ? add(urn, type.components().stream().map(this::idOf).toList())
        : add(RunnerApi.Coder.newBuilder().setSpec(specOf(type.coder())).build());
  }

  /** Any SDK can run a coder of rows. Only Java can run the others. */
  private static RunnerApi.FunctionSpec.Builder specOf(Coder<?> coder) {
    RunnerApi.FunctionSpec.Builder spec = RunnerApi.FunctionSpec.newBuilder();
    return coder instanceof RowCoder rows
        ? spec.setUrn(ROW)
            .setPayload(
                SchemaTranslation.schemaToProto(rows.getSchema(), /* serializeLogicalType= */ true)
                    .toByteString())
        : spec.setUrn(JavaCode.CODER)
            .setPayload(ByteString.copyFrom(JavaSerialization.toBytes(coder)));
  }

  /**
   * Returns the id of the coder for groups of these KVs. A group's values may be left out of its
   * encoding, for the harness to ask for as it reads them.
   */
  String stateBackedGroups(ElementType pairs) {
    String values = add(STATE_BACKED_ITERABLE, List.of(idOf(pairs.value())));
    return add(
        Objects.requireNonNull(URNS.get(ElementType.Kind.KV)), List.of(idOf(pairs.key()), values));
  }

  String windowedValue(String elementCoderId, ElementType window) {
    return add(WINDOWED_VALUE, List.of(elementCoderId, idOf(window)));
  }

  String timer(ElementType key, ElementType window) {
    return add(TIMER, List.of(idOf(key), idOf(window)));
  }

  private String add(String urn, List<String> componentIds) {
    return add(
        RunnerApi.Coder.newBuilder()
            .setSpec(RunnerApi.FunctionSpec.newBuilder().setUrn(urn))
            .addAllComponentCoderIds(componentIds)
            .build());
  }

  private String add(RunnerApi.Coder proto) {
    String id = addedIds.get(proto);
    if (id == null) {
      id = "streambox/coder" + addedIds.size();
      addedIds.put(proto, id);
      protos.put(id, proto);
    }
    return id;
  }
}
