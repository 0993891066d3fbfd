package io.streambox.beam.internal.lower;

import io.streambox.beam.internal.bundle.SpanCodec;
import io.streambox.beam.internal.logical.ElementType;
import io.streambox.beam.internal.proto.CoderShape;
import io.streambox.beam.internal.proto.WireFormat;
import java.util.List;
import org.apache.beam.sdk.values.KV;

/** Tells the engine how to find the parts of an element in its wire encoding. */
public final class WireFormats {
  private WireFormats() {}

  static WireFormat of(RowChannel rows) {
    WireFormat.Builder format =
        WireFormat.newBuilder()
            .setWindowsValue(SpanCodec.kindOf(rows.data().windowing().fn().windowCoder()))
            .setValue(shapeOf(rows.valueType()))
            .setGrouped(rows.form() == RowChannel.Form.GROUPS);
    ElementType key = rows.keyType();
    if (key != null) {
      format.setKey(shapeOf(key));
    }
    return format.build();
  }

  /**
   * Returns the shape of the type's {@linkplain ElementType#wire wire encoding}. A shape tells the
   * engine how to find where an encoded value ends.
   */
  public static CoderShape shapeOf(ElementType type) {
    CoderShape.Builder shape = CoderShape.newBuilder();
    List<CoderShape> parts = type.components().stream().map(WireFormats::shapeOf).toList();
    CoderShape.Builder timestamp = CoderShape.newBuilder().setSize(Long.BYTES);
    return (switch (type.kind()) {
          case GLOBAL_WINDOW -> shape.setSize(0);
          case BOOLEAN -> shape.setSize(1);
          case DOUBLE -> shape.setSize(Double.BYTES);
          case VARINT -> shape.setKind(CoderShape.Kind.VARINT);
          case KV -> shape.setKind(CoderShape.Kind.SEQUENCE).addAllParts(parts);
          case ITERABLE -> shape.setKind(CoderShape.Kind.ITERABLE).addAllParts(parts);
          case NULLABLE -> shape.setKind(CoderShape.Kind.NULLABLE).addAllParts(parts);
          // An interval window is encoded as its end and then its length.
          case INTERVAL_WINDOW ->
              shape
                  .setKind(CoderShape.Kind.SEQUENCE)
                  .addParts(timestamp)
                  .addParts(shapeOf(ElementType.VARINT));
          // A custom window is encoded as its maximum timestamp and then the window itself.
          case CUSTOM_WINDOW ->
              shape.setKind(CoderShape.Kind.SEQUENCE).addParts(timestamp).addAllParts(parts);
          case BYTES, STRING, LENGTH_PREFIX, OTHER ->
              shape.setKind(CoderShape.Kind.LENGTH_PREFIXED);
        })
        .build();
  }
}
