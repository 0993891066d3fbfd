package io.streambox.beam.internal.codec;

import com.google.common.primitives.Primitives;
import com.google.common.reflect.TypeToken;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.joda.time.Instant;

/** Makes seeded values that favour the edges of each type. */
final class RandomValues {
  private static final List<String> TEXT_UNITS =
      List.of("a", "text ", "\0", "é", "€", "🌊", "\ud800");
  private static final double[] SPECIAL_DOUBLES = {
    0.0, -0.0, Double.NaN, Double.longBitsToDouble(-2), Double.MIN_VALUE, Double.NEGATIVE_INFINITY
  };

  final Random random;

  RandomValues(long seed) {
    random = new Random(seed);
  }

  boolean oneIn(int n) {
    return random.nextInt(n) == 0;
  }

  <T> T oneOf(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  <T> List<T> list(int size, Supplier<T> element) {
    return Stream.generate(element).limit(size).collect(Collectors.toCollection(ArrayList::new));
  }

  <T> List<T> shortList(Supplier<T> element) {
    return list(random.nextInt(4), element);
  }

  <K, V> Map<K, V> map(Supplier<K> key, Supplier<V> value) {
    Map<K, V> map = new HashMap<>();
    shortList(key).forEach(each -> map.put(each, value.get()));
    return map;
  }

  /** Every bit length is equally likely, so every length of varint occurs. */
  long number() {
    return random.nextLong() >> random.nextInt(Long.SIZE);
  }

  double real() {
    return oneIn(3)
        ? SPECIAL_DOUBLES[random.nextInt(SPECIAL_DOUBLES.length)]
        : random.nextGaussian();
  }

  String text() {
    return String.join("", shortList(() -> oneOf(TEXT_UNITS))).repeat(oneIn(20) ? 40 : 1);
  }

  byte[] bytes() {
    byte[] bytes = new byte[random.nextInt(oneIn(10) ? 300 : 10)];
    random.nextBytes(bytes);
    return bytes;
  }

  /**
   * Returns a value of a Java type. An object's fields are all set, but one that has an annotation
   * named Nullable may be null.
   */
  Object of(Type type) {
    Class<?> raw = Primitives.wrap(TypeToken.of(type).getRawType());
    Type[] arguments =
        type instanceof ParameterizedType generic ? generic.getActualTypeArguments() : new Type[0];
    if (raw.isEnum()) {
      return oneOf(List.of(raw.getEnumConstants()));
    } else if (raw.isArray()) {
      Object array = Array.newInstance(raw.getComponentType(), random.nextInt(4));
      for (int i = 0; i < Array.getLength(array); i++) {
        Array.set(array, i, of(raw.getComponentType()));
      }
      return array;
    }
    return switch (raw.getName()) {
      case "java.lang.Boolean" -> random.nextBoolean();
      case "java.lang.Byte" -> (byte) number();
      case "java.lang.Short" -> (short) number();
      case "java.lang.Character" -> (char) number();
      case "java.lang.Integer" -> (int) number();
      case "java.lang.Long" -> number();
      case "java.lang.Float" -> (float) real();
      case "java.lang.Double" -> real();
      case "java.lang.String" -> text();
      case "java.math.BigDecimal" -> BigDecimal.valueOf(number(), random.nextInt(5));
      case "java.time.Instant" -> java.time.Instant.ofEpochMilli(number() >> 24);
      case "java.time.LocalDate" -> LocalDate.ofEpochDay((short) number());
      case "org.joda.time.Instant" -> Instant.ofEpochMilli(number() >> 12);
      case "java.util.List" -> shortList(() -> of(arguments[0]));
      case "java.util.Set" -> new HashSet<>(shortList(() -> of(arguments[0])));
      case "java.util.Map" -> map(() -> of(arguments[0]), () -> of(arguments[1]));
      default -> object(raw);
    };
  }

  private Object object(Class<?> type) {
    try {
      Constructor<?> constructor = type.getDeclaredConstructors()[0];
      constructor.setAccessible(true);
      Object object =
          constructor.newInstance(
              Stream.of(constructor.getGenericParameterTypes()).map(this::of).toArray());
      for (java.lang.reflect.Field field :
          type.isRecord() ? List.<java.lang.reflect.Field>of() : fieldsOf(type)) {
        boolean isNullable =
            Stream.concat(
                    Stream.of(field.getAnnotations()),
                    Stream.of(field.getAnnotatedType().getAnnotations()))
                .anyMatch(
                    annotation -> annotation.annotationType().getSimpleName().equals("Nullable"));
        field.set(object, isNullable && oneIn(2) ? null : of(field.getGenericType()));
      }
      return object;
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(type.getName(), e);
    }
  }

  /** Returns 200 seeded objects of the class. */
  static List<Object> objects(Class<?> type) {
    RandomValues values = new RandomValues(1);
    return values.list(200, () -> values.of(type));
  }

  static List<java.lang.reflect.Field> fieldsOf(Class<?> type) {
    List<java.lang.reflect.Field> fields = new ArrayList<>();
    for (Class<?> each = type; each != null; each = each.getSuperclass()) {
      Stream.of(each.getDeclaredFields())
          .filter(field -> !Modifier.isStatic(field.getModifiers()))
          .forEach(fields::add);
    }
    fields.forEach(field -> field.setAccessible(true));
    return fields;
  }

  static Object get(java.lang.reflect.Field field, Object owner) {
    try {
      return field.get(owner);
    } catch (IllegalAccessException e) {
      throw new LinkageError(field.toString(), e);
    }
  }
}
