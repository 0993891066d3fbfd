package io.streambox.beam.internal.rows;

import io.streambox.beam.internal.proto.RowSchema;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.ReadableInstant;
import org.jspecify.annotations.Nullable;

/**
 * Validates the fields and values that users pass to the row transforms, and compares field values.
 * A failed validation throws IllegalArgumentException.
 */
public final class Fields {
  private Fields() {}

  static Schema schemaOf(List<Schema.Field> fields) {
    Set<String> names = new HashSet<>();
    for (Schema.Field field : fields) {
      if (!names.add(field.getName())) {
        throw new IllegalArgumentException("Two fields would be named '" + field.getName() + "'");
      }
    }
    return Schema.builder().addFields(fields).build();
  }

  /**
   * Converts {@code given} to the Java type of the field's values. For an integer field, the number
   * must fit exactly.
   */
  public static Object valueFor(Leaf leaf, Object given) {
    Object value =
        given instanceof Number number && leaf.type().getTypeName().isNumericType()
            ? numberFor(leaf.packedType(), number)
            : switch (leaf.packedType()) {
              case BOOLEAN -> given instanceof Boolean ? given : null;
              case DATETIME -> given instanceof ReadableInstant time ? time.toInstant() : null;
              case STRING -> given instanceof String ? given : null;
              case BYTES -> given instanceof byte[] ? given : null;
              default -> null;
            };
    if (value == null) {
      throw new IllegalArgumentException(
          "The field '%s' is of type %s, and cannot be compared with the %s %s"
              .formatted(leaf.name(), leaf.packedType(), given.getClass().getSimpleName(), given));
    }
    return value;
  }

  private static @Nullable Object numberFor(RowSchema.Type type, Number number) {
    if (type == RowSchema.Type.FLOAT) {
      return number.floatValue();
    } else if (type == RowSchema.Type.DOUBLE) {
      return number.doubleValue();
    }
    try {
      BigDecimal exact = new BigDecimal(number.toString());
      return switch (type) {
        case BYTE -> exact.byteValueExact();
        case INT16 -> exact.shortValueExact();
        case INT32 -> exact.intValueExact();
        default -> exact.longValueExact();
      };
    } catch (ArithmeticException | NumberFormatException e) {
      return null;
    }
  }

  /**
   * Compares two values of one field. Strings are ordered by code point, and doubles as {@link
   * Double#compare} orders them.
   */
  @SuppressWarnings("unchecked")
  static int compare(Object a, Object b) {
    if (a instanceof String || a instanceof byte[]) {
      return Arrays.compareUnsigned(bytesOf(a), bytesOf(b));
    }
    return ((Comparable<Object>) a).compareTo(b);
  }

  static byte[] bytesOf(Object text) {
    return text instanceof String string ? string.getBytes(StandardCharsets.UTF_8) : (byte[]) text;
  }

  static void requireGlobalWindow(PCollection<?> rows, String transform) {
    if (!(rows.getWindowingStrategy().getWindowFn() instanceof GlobalWindows)) {
      throw new IllegalArgumentException(
          "%s works across all of time, so '%s' must be in the global window. Apply Window.into after it"
              .formatted(transform, rows.getName()));
    }
  }
}
