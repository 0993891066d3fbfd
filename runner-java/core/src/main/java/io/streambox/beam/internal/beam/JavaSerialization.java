package io.streambox.beam.internal.beam;

import java.io.Serializable;
import org.apache.beam.sdk.util.SerializableUtils;
import org.apache.beam.sdk.util.common.ReflectHelpers;

/**
 * Java serialization as Beam does it for user code: compressed, and read with the class loader of
 * the pipeline. Snapshots store sources in this form, so it must not change.
 */
public final class JavaSerialization {
  private JavaSerialization() {}

  public static byte[] toBytes(Serializable value) {
    return SerializableUtils.serializeToByteArray(value);
  }

  /**
   * Deserializes a value. {@code description} names the value in the error if the bytes cannot be
   * read.
   */
  public static Object fromBytes(byte[] bytes, String description) {
    return SerializableUtils.deserializeFromByteArray(bytes, description);
  }

  /** Returns a deep copy, which shares no mutable state with the original. */
  public static <T extends Serializable> T copy(T value) {
    return SerializableUtils.clone(value);
  }

  /** Returns the class loader in which Beam looks for the pipeline's classes. */
  public static ClassLoader userClassLoader() {
    return ReflectHelpers.findClassLoader();
  }
}
