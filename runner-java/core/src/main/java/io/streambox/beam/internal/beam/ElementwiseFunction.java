package io.streambox.beam.internal.beam;

import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.FlatMapElements;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.apache.beam.sdk.transforms.WithKeys;
import org.jspecify.annotations.Nullable;

/**
 * The user's function inside the DoFn of MapElements, FlatMapElements, Filter or WithKeys. Beam
 * keeps the function in a private field of the transform that encloses the DoFn.
 */
public record ElementwiseFunction(Kind kind, ProcessFunction<?, ?> function) {
  /** Which transform the function belongs to, and therefore what its result means. */
  public enum Kind {
    MAP,
    FLAT_MAP,
    FILTER,
    WITH_KEYS
  }

  /**
   * Returns the function in a DoFn of one of those four transforms. Returns null for any other
   * DoFn, or if this release of Beam has changed the transforms' private fields.
   */
  public static @Nullable ElementwiseFunction find(DoFn<?, ?> doFn) {
    ElementwiseFunction map = inside(doFn, MapElements.class, "fn", Kind.MAP);
    if (map != null) {
      // WithKeys expands to a MapElements whose function wraps the user's.
      ElementwiseFunction withKeys = inside(map.function, WithKeys.class, "fn", Kind.WITH_KEYS);
      return withKeys != null ? withKeys : map;
    }
    ElementwiseFunction flatMap = inside(doFn, FlatMapElements.class, "fn", Kind.FLAT_MAP);
    return flatMap != null ? flatMap : inside(doFn, Filter.class, "predicate", Kind.FILTER);
  }

  /**
   * Reads {@code field} of the enclosing transform, if {@code wrapper} is an anonymous class of it.
   */
  private static @Nullable ElementwiseFunction inside(
      Object wrapper, Class<?> transform, String field, Kind kind) {
    if (!wrapper.getClass().isAnonymousClass()
        || wrapper.getClass().getEnclosingClass() != transform) {
      return null;
    }
    // this$0 is the compiler's field for the enclosing instance.
    Object outer = PrivateFields.read(wrapper, "this$0");
    return outer != null && PrivateFields.read(outer, field) instanceof ProcessFunction<?, ?> found
        ? new ElementwiseFunction(kind, found)
        : null;
  }
}
