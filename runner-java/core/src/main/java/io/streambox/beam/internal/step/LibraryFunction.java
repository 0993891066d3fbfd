package io.streambox.beam.internal.step;

import io.streambox.beam.internal.beam.ElementwiseFunction;
import io.streambox.beam.internal.beam.JavaSerialization;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ProcessFunction;
import org.jspecify.annotations.Nullable;

/**
 * Runs MapElements, FlatMapElements, Filter or WithKeys by calling the user's function directly.
 * That bypasses the transform's DoFn, whose call sites every such step in the JVM would share.
 */
public final class LibraryFunction {
  private LibraryFunction() {}

  /**
   * Returns a step that calls the function that the DoFn wraps. Returns null if no function is
   * found inside the DoFn, which must then run as an ordinary ParDo.
   */
  public static @Nullable StepFactory stepFor(DoFn<?, ?> doFn) {
    ElementwiseFunction found = ElementwiseFunction.find(doFn);
    if (found == null) {
      return null;
    }
    byte[] serialized = JavaSerialization.toBytes(found.function());
    FunctionCallSite site = new FunctionCallSite();
    return (context, outputs) ->
        site.newStep(
            context,
            found.kind(),
            (ProcessFunction<?, ?>) JavaSerialization.fromBytes(serialized, "function"),
            outputs.get(0));
  }
}
