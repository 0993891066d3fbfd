package io.streambox.beam.internal.beam;

import org.jspecify.annotations.Nullable;

/** Looks inside Beam's own library classes, for the fast paths that depend on their layout. */
public final class PrivateFields {
  private PrivateFields() {}

  /** Null if the object's class declares no such field, in which case take the general path. */
  public static @Nullable Object read(Object object, String name) {
    return read(object, object.getClass(), name);
  }

  /** The same, for a field that a superclass declares. */
  public static @Nullable Object read(Object object, Class<?> declarer, String name) {
    try {
      var field = declarer.getDeclaredField(name);
      return field.trySetAccessible() ? field.get(object) : null;
    } catch (ReflectiveOperationException e) {
      return null;
    }
  }
}
