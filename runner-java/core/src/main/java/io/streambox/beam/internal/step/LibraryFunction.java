package io.streambox.beam.internal.step;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.beam.PrivateFields;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.FlatMapElements;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.apache.beam.sdk.transforms.WithKeys;
import org.jspecify.annotations.Nullable;

/**
 * The user's function inside the DoFn of MapElements, FlatMapElements, Filter or WithKeys. Calling
 * it directly skips a DoFn whose call sites every such step in the JVM would share.
 */
public final class LibraryFunction {
  enum Use {
    MAP,
    FLAT_MAP,
    FILTER,
    WITH_KEYS
  }

  private final Use use;
  private final ProcessFunction<?, ?> function;

  private LibraryFunction(Use use, ProcessFunction<?, ?> function) {
    this.use = use;
    this.function = function;
  }

  /** Null for any other DoFn, or if this version of Beam lays these out differently. */
  public static @Nullable StepFactory stepFor(DoFn<?, ?> doFn) {
    LibraryFunction found = find(doFn);
    if (found == null) {
      return null;
    }
    byte[] serialized = JavaSerialization.toBytes(found.function);
    ClassCopy<Receiver> step = ClassCopy.ofReceiver(FunctionStep.class);
    return (context, outputs) ->
        step.newInstance(
            context,
            found.use,
            JavaSerialization.fromBytes(serialized, "function"),
            outputs.get(0));
  }

  private static @Nullable LibraryFunction find(DoFn<?, ?> doFn) {
    LibraryFunction map = inside(doFn, MapElements.class, "fn", Use.MAP);
    if (map != null) {
      LibraryFunction withKeys = inside(map.function, WithKeys.class, "fn", Use.WITH_KEYS);
      return withKeys != null ? withKeys : map;
    }
    LibraryFunction flatMap = inside(doFn, FlatMapElements.class, "fn", Use.FLAT_MAP);
    return flatMap != null ? flatMap : inside(doFn, Filter.class, "predicate", Use.FILTER);
  }

  private static @Nullable LibraryFunction inside(
      Object wrapper, Class<?> transform, String field, Use use) {
    if (!wrapper.getClass().isAnonymousClass()
        || wrapper.getClass().getEnclosingClass() != transform) {
      return null;
    }
    Object outer = PrivateFields.read(wrapper, "this$0");
    return outer != null && PrivateFields.read(outer, field) instanceof ProcessFunction<?, ?> found
        ? new LibraryFunction(use, found)
        : null;
  }
}
