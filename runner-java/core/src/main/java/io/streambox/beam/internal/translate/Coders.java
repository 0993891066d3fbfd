package io.streambox.beam.internal.translate;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.bundle.OpaqueWindow;
import io.streambox.beam.internal.proto.Shape;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.DoubleCoder;
import org.apache.beam.sdk.coders.IterableCoder;
import org.apache.beam.sdk.coders.IterableLikeCoder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.LengthPrefixCoder;
import org.apache.beam.sdk.coders.MapCoder;
import org.apache.beam.sdk.coders.NullableCoder;
import org.apache.beam.sdk.coders.TimestampPrefixingWindowCoder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.GlobalWindow;
import org.apache.beam.sdk.util.construction.RehydratedComponents;
import org.apache.beam.sdk.util.construction.UnknownCoderWrapper;
import org.apache.beam.sdk.values.WindowedValues;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/**
 * The pipeline's coders by id, and those that translation adds.
 *
 * <p>Each has a wire coder: the same, but with a length before every part whose end the engine
 * could not otherwise find. Keys are compared in that encoding, so that all paths group alike.
 *
 * <p>A coder that only another SDK can run is foreign. To Java its values are their bytes.
 */
final class Coders {
  private static final String BYTES = "beam:coder:bytes:v1";
  private static final String STRING = "beam:coder:string_utf8:v1";
  private static final String BOOLEAN = "beam:coder:bool:v1";
  private static final String VARINT = "beam:coder:varint:v1";
  private static final String DOUBLE = "beam:coder:double:v1";
  private static final String KV_URN = "beam:coder:kv:v1";
  private static final String ITERABLE = "beam:coder:iterable:v1";
  private static final String STATE_BACKED_ITERABLE = "beam:coder:state_backed_iterable:v1";
  private static final String NULLABLE = "beam:coder:nullable:v1";
  private static final String LENGTH_PREFIX = "beam:coder:length_prefix:v1";
  private static final String GLOBAL_WINDOW = "beam:coder:global_window:v1";
  private static final String INTERVAL_WINDOW = "beam:coder:interval_window:v1";
  private static final String CUSTOM_WINDOW = "beam:coder:custom_window:v1";
  private static final String WINDOWED_VALUE = "beam:coder:windowed_value:v1";
  private static final String TIMER = "beam:coder:timer:v1";

  private final Map<String, RunnerApi.Coder> protos;
  private final RehydratedComponents originals;
  private final Map<RunnerApi.Coder, String> addedIds = new HashMap<>();
  private final Map<String, Coder<?>> added = new HashMap<>();

  private final Map<String, Boolean> foreign = new HashMap<>();
  private final boolean runsJava;

  /** Unless {@code runsJava}, no Java code will look at a value, and none is decoded. */
  Coders(RunnerApi.Components components, boolean runsJava) {
    this.runsJava = runsJava;
    this.protos = new HashMap<>(components.getCodersMap());
    this.originals = RehydratedComponents.forComponents(components);
  }

  Map<String, RunnerApi.Coder> protos() {
    return protos;
  }

  Coder<?> get(String id) {
    Coder<?> coder = added.get(id);
    if (coder != null) {
      return coder;
    }
    return !isForeign(id)
        ? original(id)
        : switch (urnOf(id)) {
          case KV_URN -> KvCoder.of(get(keyOf(id)), get(valueOf(id)));
          case ITERABLE -> IterableCoder.of(get(parts(id).get(0)));
          case NULLABLE -> NullableCoder.of(get(parts(id).get(0)));
          case LENGTH_PREFIX -> LengthPrefixCoder.of(ByteArrayCoder.of());
          default -> ByteArrayCoder.of();
        };
  }

  /** Whether it is foreign, or has a part that is. */
  boolean isForeign(String id) {
    Boolean known = foreign.get(id);
    if (known == null) {
      known =
          parts(id).stream().anyMatch(this::isForeign)
              || switch (urnOf(id)) {
                case BYTES,
                    BOOLEAN,
                    VARINT,
                    DOUBLE,
                    KV_URN,
                    ITERABLE,
                    NULLABLE,
                    GLOBAL_WINDOW,
                    INTERVAL_WINDOW ->
                    false;
                // Strings too, since Go's need not be UTF-8.
                default ->
                    !runsJava
                        || (!added.containsKey(id) && original(id) instanceof UnknownCoderWrapper);
              };
      foreign.put(id, known);
    }
    return known;
  }

  boolean encodeAlike(String one, String other) {
    List<String> parts = parts(one);
    return one.equals(other)
        || (proto(one).getSpec().equals(proto(other).getSpec())
            && parts.size() == parts(other).size()
            && IntStream.range(0, parts.size())
                .allMatch(i -> encodeAlike(parts.get(i), parts(other).get(i))));
  }

  /** Whether an encoding starts with its length only when it is a part of another. */
  boolean hasLengthIfNested(String id) {
    return urnOf(id).equals(BYTES) || urnOf(id).equals(STRING);
  }

  boolean isPrefixed(String id) {
    return urnOf(id).equals(LENGTH_PREFIX);
  }

  boolean isNumber(String id) {
    return urnOf(id).equals(VARINT) || urnOf(id).equals(DOUBLE);
  }

  boolean isCollection(String id) {
    Coder<?> coder = get(id);
    return coder instanceof IterableLikeCoder || coder instanceof MapCoder;
  }

  boolean isKv(String id) {
    return urnOf(id).equals(KV_URN);
  }

  private Coder<?> original(String id) {
    try {
      return originals.getCoder(id);
    } catch (IOException e) {
      throw new UncheckedIOException("Could not make the coder " + id, e);
    }
  }

  String keyOf(String kv) {
    return parts(kv).get(0);
  }

  String valueOf(String kv) {
    return parts(kv).get(1);
  }

  String varint() {
    return add(VARINT, VarLongCoder.of());
  }

  String bytes() {
    return add(BYTES, ByteArrayCoder.of());
  }

  /** One that has no portable form, and travels serialised. */
  String java(Coder<?> coder) {
    return add(
        RunnerApi.FunctionSpec.newBuilder()
            .setUrn(JavaCode.CODER)
            .setPayload(ByteString.copyFrom(JavaSerialization.toBytes(coder))),
        coder);
  }

  String float64() {
    return add(DOUBLE, DoubleCoder.of());
  }

  String globalWindow() {
    return add(GLOBAL_WINDOW, GlobalWindow.Coder.INSTANCE);
  }

  String kv(String key, String value) {
    return add(KV_URN, KvCoder.of(get(key), get(value)), key, value);
  }

  String iterable(String element) {
    return add(ITERABLE, IterableCoder.of(get(element)), element);
  }

  /** Its values may be left out, for the harness to ask for as it reads them. */
  String stateBackedIterable(String element) {
    return add(STATE_BACKED_ITERABLE, IterableCoder.of(get(element)), element);
  }

  String windowed(String element, String window) {
    return add(
        WINDOWED_VALUE,
        WindowedValues.getFullCoder(get(element), windows(window)),
        element,
        window);
  }

  String timer(String key, String window) {
    return add(
        TIMER,
        org.apache.beam.sdk.util.construction.Timer.Coder.of(get(key), windows(window)),
        key,
        window);
  }

  @SuppressWarnings("unchecked")
  Coder<BoundedWindow> windows(String id) {
    return (Coder<BoundedWindow>) get(id);
  }

  String wire(String id) {
    return switch (urnOf(id)) {
      case BYTES,
          STRING,
          BOOLEAN,
          VARINT,
          DOUBLE,
          LENGTH_PREFIX,
          GLOBAL_WINDOW,
          INTERVAL_WINDOW,
          CUSTOM_WINDOW ->
          id;
      case KV_URN -> kv(wire(keyOf(id)), wire(valueOf(id)));
      case ITERABLE -> iterable(wire(parts(id).get(0)));
      case NULLABLE -> {
        String part = wire(parts(id).get(0));
        yield add(NULLABLE, NullableCoder.of(get(part)), part);
      }
      default -> prefixed(id);
    };
  }

  /** The engine must also be told where a custom window ends in time. */
  String wireWindow(String id) {
    if (urnOf(id).equals(GLOBAL_WINDOW)
        || urnOf(id).equals(INTERVAL_WINDOW)
        || OpaqueWindow.CODER.equals(added.get(id))) {
      return id;
    }
    String inner = prefixed(id);
    return add(
        CUSTOM_WINDOW,
        isForeign(id) ? OpaqueWindow.CODER : TimestampPrefixingWindowCoder.of(windows(inner)),
        inner);
  }

  String prefixed(String id) {
    Coder<?> inner = isForeign(id) ? ByteArrayCoder.of() : get(id);
    return add(LENGTH_PREFIX, LengthPrefixCoder.of(inner), id);
  }

  /** Of the coder's wire coder. */
  Shape shape(String id) {
    Shape.Builder shape = Shape.newBuilder();
    Iterable<Shape> parts = () -> parts(id).stream().map(this::shape).iterator();
    Shape.Builder time = Shape.newBuilder().setSize(Long.BYTES);
    return (switch (urnOf(id)) {
          case GLOBAL_WINDOW -> shape.setSize(0);
          case BOOLEAN -> shape.setSize(1);
          case DOUBLE -> shape.setSize(Double.BYTES);
          case VARINT -> shape.setKind(Shape.Kind.VARINT);
          case KV_URN -> shape.setKind(Shape.Kind.SEQUENCE).addAllParts(parts);
          case ITERABLE -> shape.setKind(Shape.Kind.ITERABLE).addAllParts(parts);
          case NULLABLE -> shape.setKind(Shape.Kind.NULLABLE).addAllParts(parts);
          case INTERVAL_WINDOW ->
              shape.setKind(Shape.Kind.SEQUENCE).addParts(time).addParts(shape(varint()));
          case CUSTOM_WINDOW ->
              shape.setKind(Shape.Kind.SEQUENCE).addParts(time).addAllParts(parts);
          default -> shape.setKind(Shape.Kind.LENGTH_PREFIXED);
        })
        .build();
  }

  private RunnerApi.Coder proto(String id) {
    return Objects.requireNonNull(protos.get(id), () -> "The pipeline has no coder " + id);
  }

  private String urnOf(String id) {
    return proto(id).getSpec().getUrn();
  }

  private List<String> parts(String id) {
    return proto(id).getComponentCoderIdsList();
  }

  private String add(String urn, Coder<?> coder, String... parts) {
    return add(RunnerApi.FunctionSpec.newBuilder().setUrn(urn), coder, parts);
  }

  private String add(RunnerApi.FunctionSpec.Builder spec, Coder<?> coder, String... parts) {
    RunnerApi.Coder proto =
        RunnerApi.Coder.newBuilder().setSpec(spec).addAllComponentCoderIds(List.of(parts)).build();
    return addedIds.computeIfAbsent(
        proto,
        absent -> {
          String id = "streambox/coder" + added.size();
          protos.put(id, proto);
          added.put(id, coder);
          return id;
        });
  }
}
