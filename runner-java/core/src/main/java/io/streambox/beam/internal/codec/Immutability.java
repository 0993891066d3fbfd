package io.streambox.beam.internal.codec;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.LengthPrefixCoder;
import org.apache.beam.sdk.coders.NullableCoder;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.SchemaCoder;
import org.apache.beam.sdk.transforms.join.CoGbkResult;
import org.apache.beam.sdk.transforms.join.UnionCoder;
import org.apache.beam.sdk.values.Row;
import org.jspecify.annotations.Nullable;

/**
 * Tells which values cannot be changed in place, and so can be shared without a copy. A value that
 * cannot be shown to be immutable counts as mutable. Thread-safe.
 */
public final class Immutability {
  /**
   * Marks one of the runner's own classes whose objects are never changed, although their fields
   * would allow it.
   */
  public interface Declared {}

  /** These classes are immutable by contract, although their fields do not show it. */
  private static final Set<Class<?>> KNOWN_IMMUTABLE =
      Set.of(
          String.class,
          BigDecimal.class,
          BigInteger.class,
          java.time.ZonedDateTime.class,
          java.time.OffsetDateTime.class,
          org.joda.time.DateTime.class,
          org.joda.time.Duration.class);

  private static final Set<Class<?>> CONTAINER_CODERS =
      Set.of(
          KvCoder.class,
          NullableCoder.class,
          LengthPrefixCoder.class,
          UnionCoder.class,
          CoGbkResult.CoGbkResultCoder.class);

  private static final ClassValue<Boolean> HAS_IMMUTABLE_INSTANCES =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return hasImmutableInstances(type, new HashSet<>());
        }
      };

  private static final ClassValue<Boolean> HAS_IMMUTABLE_CONTENTS =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return type.isArray()
              ? isImmutableType(type.getComponentType(), new HashSet<>())
              : fieldsOf(type).stream()
                  .allMatch(field -> isImmutableType(field.getType(), new HashSet<>()));
        }
      };

  private Immutability() {}

  /** Whether every value of the coder is immutable. */
  public static boolean of(Coder<?> coder) {
    if (CONTAINER_CODERS.contains(coder.getClass())) {
      List<? extends Coder<?>> parts =
          coder instanceof UnionCoder union ? union.getElementCoders() : coder.getCoderArguments();
      return parts.stream().allMatch(Immutability::of);
    }
    Class<?> type = coder.getEncodedTypeDescriptor().getRawType();
    if (type == Row.class && coder instanceof SchemaCoder<?> rows) {
      return of(rows.getSchema());
    }
    return isImmutableType(type, new HashSet<>());
  }

  /** Whether every object of exactly this class is immutable. */
  public static boolean ofInstances(Class<?> type) {
    return HAS_IMMUTABLE_INSTANCES.get(type);
  }

  /** Whether an object of exactly this class can refer only to objects that are immutable. */
  public static boolean ofContents(Class<?> type) {
    return HAS_IMMUTABLE_CONTENTS.get(type);
  }

  private static boolean of(Schema schema) {
    return schema.getFields().stream().map(Schema.Field::getType).allMatch(Immutability::of);
  }

  private static boolean of(Schema.FieldType type) {
    Schema row = type.getRowSchema();
    return row != null
        ? of(row)
        : type.getTypeName().isPrimitiveType() && type.getTypeName() != Schema.TypeName.BYTES;
  }

  /**
   * Whether every value of a variable of this type is immutable. Such a variable may also hold an
   * object of a subclass.
   */
  private static boolean isImmutableType(Class<?> type, Set<Class<?>> visited) {
    if (type.isPrimitive() || isImmutableByContract(type)) {
      return true;
    }
    Class<?> exact = Modifier.isFinal(type.getModifiers()) ? type : autoValueOf(type);
    return exact != null && hasImmutableInstances(exact, visited);
  }

  /** Returns the generated subclass of an AutoValue class, or null if this is not such a class. */
  private static @Nullable Class<?> autoValueOf(Class<?> type) {
    int start = type.getName().lastIndexOf('.') + 1;
    String name =
        type.getName().substring(0, start)
            + "AutoValue_"
            + type.getName().substring(start).replace('$', '_');
    try {
      return Class.forName(name, false, type.getClassLoader());
    } catch (ClassNotFoundException plainClass) {
      return null;
    }
  }

  /**
   * Whether every object of exactly this class is immutable. {@code visited} holds the classes that
   * have been reached so far. A class that is reached again, as in a recursive type, is judged only
   * by its other fields.
   */
  private static boolean hasImmutableInstances(Class<?> type, Set<Class<?>> visited) {
    if (isImmutableByContract(type)) {
      return true;
    }
    return !type.isArray()
        && (!visited.add(type)
            || fieldsOf(type).stream()
                .allMatch(
                    field ->
                        Modifier.isFinal(field.getModifiers())
                            && isImmutableType(field.getType(), visited)));
  }

  /**
   * Whether the class is an enum, a protobuf message or ByteString, or is listed or marked as
   * immutable. Protobuf classes are matched by name, since the runner's copy of that library is
   * shaded and is not the user's.
   */
  private static boolean isImmutableByContract(Class<?> type) {
    for (Class<?> each = type; each != null; each = each.getSuperclass()) {
      if (each == Enum.class
          || each.getName().matches(".*\\.protobuf\\.(AbstractMessageLite|ByteString)")) {
        return true;
      }
    }
    return KNOWN_IMMUTABLE.contains(type) || Declared.class.isAssignableFrom(type);
  }

  private static List<Field> fieldsOf(Class<?> type) {
    List<Field> fields = new ArrayList<>();
    for (Class<?> each = type; each != null; each = each.getSuperclass()) {
      for (Field field : each.getDeclaredFields()) {
        if (!Modifier.isStatic(field.getModifiers())) {
          fields.add(field);
        }
      }
    }
    return fields;
  }
}
