package io.streambox.beam.internal.beam.pipeline;

import com.google.common.hash.Hashing;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.options.ValueProvider;
import org.jspecify.annotations.Nullable;

/**
 * Fingerprints the plain values that a serialisable object holds, by the path of fields that leads
 * to each. Unlike the object's serialised bytes, the fingerprints stay the same when its classes
 * are compiled again. The values themselves are not kept, since they may be large or secret.
 */
final class FieldValues {
  private static final int MAX_DEPTH = 8;

  private final BiPredicate<String, String> isIncluded;
  private final Map<String, Long> fingerprints = new HashMap<>();

  /** The objects on the path to the current value, which detect cycles and limit the depth. */
  private final Set<Object> enclosing = Collections.newSetFromMap(new IdentityHashMap<>());

  private FieldValues(BiPredicate<String, String> isIncluded) {
    this.isIncluded = isIncluded;
  }

  /**
   * Returns the fingerprints of the values in {@code root}, by their paths.
   *
   * @param isIncluded takes a field's name and its value as text, and returns false to leave the
   *     value out
   */
  static Map<String, Long> of(Object root, BiPredicate<String, String> isIncluded) {
    FieldValues values = new FieldValues(isIncluded);
    values.add("", "", root);
    return values.fingerprints;
  }

  private void add(String path, String name, @Nullable Object value) {
    if (value instanceof byte[] bytes) {
      addFingerprint(path, bytes);
    } else if (value == null || isPlain(value)) {
      String text = String.valueOf(value);
      if (isIncluded.test(name, text)) {
        addFingerprint(path, text.getBytes(StandardCharsets.UTF_8));
      }
    } else if (!(value instanceof Coder) && enclosing.size() < MAX_DEPTH && enclosing.add(value)) {
      addParts(path, name, value);
      enclosing.remove(value);
    }
  }

  private static boolean isPlain(Object value) {
    return value instanceof CharSequence
        || value instanceof Number
        || value instanceof Boolean
        || value instanceof Enum
        || value instanceof java.io.File
        || value instanceof java.net.URI
        || value instanceof java.time.temporal.Temporal
        || value instanceof org.joda.time.ReadableInstant;
  }

  /**
   * Adds the contents of a value that is not plain. The elements of a collection share its path,
   * and their order does not count.
   */
  private void addParts(String path, String name, Object value) {
    if (value instanceof ValueProvider.StaticValueProvider<?> given) {
      add(path, name, given.get());
    } else if (value instanceof Object[] array) {
      addParts(path, name, Arrays.asList(array));
    } else if (value instanceof Collection<?> parts) {
      fingerprints.merge(path, (long) parts.size(), Long::sum);
      parts.forEach(part -> add(path, name, part));
    } else if (value instanceof Map<?, ?> entries) {
      entries.forEach((key, part) -> add(path, String.valueOf(key), part));
    } else {
      addFields(path, value);
    }
  }

  private void addFields(String path, Object value) {
    for (Class<?> type = value.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        boolean isSerialised = (field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0;
        // The fields of the JDK's own classes cannot be opened, and are left out.
        if (isSerialised && field.trySetAccessible()) {
          add(
              path.isEmpty() ? field.getName() : path + "." + field.getName(),
              field.getName(),
              read(field, value));
        }
      }
    }
  }

  private static @Nullable Object read(Field field, Object owner) {
    try {
      return field.get(owner);
    } catch (IllegalAccessException e) {
      throw new LinkageError(field + " was opened, but cannot be read", e);
    }
  }

  private void addFingerprint(String path, byte[] bytes) {
    fingerprints.merge(path, Hashing.farmHashFingerprint64().hashBytes(bytes).asLong(), Long::sum);
  }
}
