package io.streambox.beam.internal.beam.dofn;

import java.util.Objects;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.reflect.DoFnSignatures;

/** Describes a DoFn's methods and annotations, from the signature that Beam parses and caches. */
public final class Signatures {
  private Signatures() {}

  /**
   * Whether {@code @ProcessElement} can see an element's window, and so must be called once for
   * each window.
   */
  public static boolean observesWindow(DoFn<?, ?> doFn) {
    return DoFnSignatures.signatureForDoFn(doFn).processElement().observesWindow();
  }

  public static boolean hasFinishBundle(DoFn<?, ?> doFn) {
    return DoFnSignatures.signatureForDoFn(doFn).finishBundle() != null;
  }

  static boolean hasStartBundle(DoFn<?, ?> doFn) {
    return DoFnSignatures.signatureForDoFn(doFn).startBundle() != null;
  }

  /** Returns the value of the DoFn's field that is annotated with this {@code @StateId}. */
  static StateSpec<?> stateSpec(DoFn<?, ?> doFn, String id) {
    return DoFnSignatures.getStateSpecOrThrow(
        Objects.requireNonNull(DoFnSignatures.signatureForDoFn(doFn).stateDeclarations().get(id)),
        doFn);
  }
}
