package io.streambox.beam.internal.beam;

import org.jspecify.annotations.Nullable;

/**
 * Reads private fields of Beam's library classes, for the fast paths that depend on their layout.
 */
public final class PrivateFields {
  private PrivateFields() {}

  /**
   * Returns null if the object's class declares no such field. The caller should then take its
   * general path.
   */
  public static @Nullable Object read(Object object, String name) {
    return read(object, object.getClass(), name);
  }

  /**
   * As {@link #read(Object, String)}, for a field that the superclass {@code declarer} declares.
   */
  public static @Nullable Object read(Object object, Class<?> declarer, String name) {
    try {
      var field = declarer.getDeclaredField(name);
      return field.trySetAccessible() ? field.get(object) : null;
    } catch (ReflectiveOperationException e) {
      return null;
    }
  }
}
